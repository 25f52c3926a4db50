#include "os/system.h"

#ifdef _WIN32

#include "os/windows/access.h"

#include <aclapi.h>
#include <string.h>

typedef union ProcessUser {
    TOKEN_USER token;
    char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
} ProcessUser;

static PSID find_user(ProcessUser *user) {
    HANDLE token = NULL;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return NULL;
    const bool ok = GetTokenInformation(token, TokenUser, user, sizeof *user, &(DWORD){0});
    (void)CloseHandle(token);
    return ok ? user->token.User.Sid : NULL;
}

SECURITY_ATTRIBUTES *access_private(PrivateAccess *access) {
    const DWORD inherited = OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE;
    SID system = {SID_REVISION, 1, {SECURITY_NT_AUTHORITY}, {SECURITY_LOCAL_SYSTEM_RID}};
    ProcessUser room;
    PSID user = find_user(&room);
    ACL *list = (ACL *)access->list;
    access->attributes = (SECURITY_ATTRIBUTES){.nLength = sizeof access->attributes,
                                               .lpSecurityDescriptor = &access->descriptor};
    const bool ok = user && InitializeAcl(list, sizeof access->list, ACL_REVISION) &&
                    AddAccessAllowedAceEx(list, ACL_REVISION, inherited, FILE_ALL_ACCESS, user) &&
                    AddAccessAllowedAceEx(list, ACL_REVISION, inherited, FILE_ALL_ACCESS, &system) &&
                    InitializeSecurityDescriptor(&access->descriptor, SECURITY_DESCRIPTOR_REVISION) &&
                    SetSecurityDescriptorDacl(&access->descriptor, TRUE, list, FALSE) &&
                    SetSecurityDescriptorControl(&access->descriptor, SE_DACL_PROTECTED, SE_DACL_PROTECTED);
    return ok ? &access->attributes : NULL;
}

static bool is_trusted(PSID who, PSID user) {
    return EqualSid(who, user) || IsWellKnownSid(who, WinLocalSystemSid) ||
           IsWellKnownSid(who, WinBuiltinAdministratorsSid);
}

/* A grant to the owner names nobody new. One to a packaged app counts only for a user who has the right too.
 */
static bool adds_nobody(PSID who) {
    static const SID_IDENTIFIER_AUTHORITY packages = {SECURITY_APP_PACKAGE_AUTHORITY};
    return IsWellKnownSid(who, WinCreatorOwnerRightsSid) ||
           memcmp(GetSidIdentifierAuthority(who), &packages, sizeof packages) == 0;
}

static bool grants_to_another(ACCESS_ALLOWED_ACE *entry, DWORD rights, PSID user) {
    const ACE_HEADER header = entry->Header;
    if (header.AceType == ACCESS_DENIED_ACE_TYPE || (header.AceFlags & INHERIT_ONLY_ACE) ||
        !(entry->Mask & (rights | WRITE_DAC | WRITE_OWNER | GENERIC_ALL)))
        return false;
    return header.AceType != ACCESS_ALLOWED_ACE_TYPE ||
           !(is_trusted(&entry->SidStart, user) || adds_nobody(&entry->SidStart));
}

/* A disk without access lists, such as one with FAT, lets everybody do anything. */
bool access_is_exclusive(HANDLE file, DWORD rights) {
    ProcessUser room;
    PSID user = find_user(&room), owner = NULL;
    ACL *list = NULL;
    PSECURITY_DESCRIPTOR descriptor = NULL;
    if (!user || GetSecurityInfo(file, SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                                 &owner, NULL, &list, NULL, &descriptor) != ERROR_SUCCESS)
        return false;
    bool ok = owner && list && is_trusted(owner, user);
    for (DWORD i = 0; ok && i < list->AceCount; i++) {
        void *entry = NULL;
        ok = GetAce(list, i, &entry) && !grants_to_another(entry, rights, user);
    }
    (void)LocalFree(descriptor);
    return ok;
}

#endif
