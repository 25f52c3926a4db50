/* Starts itself through command_run with awkward arguments, and prints what the child found. */
#include "os/windows/wide.h"

#include "os/command.h"

#include <string.h>

int wmain(int count, wchar_t **given);

static const char *const awkward[] = {"",           "a b",
                                      "\"",         "a\\",
                                      "a\\\\\"b\\", "\\\\host\\a b\\",
                                      "%TMP%",      "a&b|c^",
                                      "tab\there",  "\xC3\xA9\xE6\x97\xA5\xF0\x9F\x8E\xAE"};

enum { AWKWARD_COUNT = sizeof awkward / sizeof *awkward };

int wmain(int count, wchar_t **given) {
    char text[PATH_SIZE];
    if (count > 1) {
        int same = 0;
        for (int i = 1; i < count && i <= AWKWARD_COUNT; i++)
            same += wide_to_text(given[i], text, sizeof text) && strcmp(text, awkward[i - 1]) == 0;
        printf("%d of %d, %s window; ", same, count - 1, GetConsoleWindow() ? "a" : "no");
        return 3;
    }
    Executable self;
    Error error;
    const char *arguments[AWKWARD_COUNT + 2] = {self.path};
    memcpy(arguments + 1, awkward, sizeof awkward);
    const Command command = {
        .arguments = arguments, .scratch = ".", .output = text, .output_size = sizeof text};
    if (!command_find("./arguments", &self) || command_run(&command, &error))
        return 1;
    printf("%s%s", text, error.message);
    return 0;
}
