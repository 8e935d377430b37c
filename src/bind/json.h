/* JSON, through yajl. */
#ifndef PC_BIND_JSON_H
#define PC_BIND_JSON_H

#include "bind/bind.h"

#include <stdbool.h>
#include <stdio.h>
#include <yajl/yajl_gen.h>
#include <yajl/yajl_parse.h>

/* What must be freed if Lua raises. */
struct pc_json {
    yajl_handle parser;
    yajl_gen generator;
    unsigned char *message; /* the parser's */
    FILE *stream;           /* which writes `text` */
    char *text;
    size_t size;
    bool has_failed;
};

/* Pushes one that is closed when the calling function ends. */
struct pc_json *pc_push_json(lua_State *L);

int pc_l_json_decode(lua_State *L);
int pc_l_json_encode(lua_State *L);

#endif
