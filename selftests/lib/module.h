/* SPDX-License-Identifier: GPL-2.0 */
/* Unloading and loading numahome. */
#ifndef SELFTESTS_MODULE_H
#define SELFTESTS_MODULE_H

/* The file that NUMAHOME_KO names, or NULL. Without it the module must stay loaded. */
const char *module_file(void);

/* Returns 0 or an errno. After the case the module is loaded again if need be. */
int try_unload_module(void);
void load_module(const char *parameters);

#endif
