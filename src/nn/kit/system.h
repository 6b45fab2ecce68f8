/* What main.c needs of the system. */
#ifndef TESSERA_SYSTEM_H
#define TESSERA_SYSTEM_H

void print(const char* text);

#endif
