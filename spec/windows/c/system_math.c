/* Gives the hosts the system's functions, as Microsoft's compiler would. MinGW-w64's own lose digits, and the
 * specs take the host's results for right. */
#define FORWARD(name) __asm__(".text; .globl " #name "; " #name ": jmp *__imp_" #name "(%rip)")

FORWARD(sin);
FORWARD(cos);
FORWARD(pow);
