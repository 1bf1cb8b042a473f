/* SPDX-License-Identifier: GPL-2.0-only */
/* Random configs: well-formed, untidy, and crowded into few places so that they often collide. */
#ifndef TESTS_GENERATE_H
#define TESTS_GENERATE_H

#include "board.h"

/* Varies the board's address width and adds regions to root. */
void generate_board(void);
void generate_cell(struct spec *spec);

#endif
