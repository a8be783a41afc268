#include "auth/token_file.h"

#include "alloc.h"
#include "base64.h"
#include "file.h"
#include "hash_map.h"

#include <iconv.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum {
    TOKEN,
    NAME,
    UID,
    GROUPS,
    COLUMN_COUNT,
};

enum {
    LARGEST_FILE = 64 * 1024 * 1024,
    KEY_SIZE = 2 * SHA256_DIGEST_LENGTH + 1,
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define FORMAT "token,user,uid,\"group1,group2\""

typedef struct entry {
    char key[KEY_SIZE];
    user user;
    size_t line;
} entry;

/* Tokens are looked up by their digests, so comparing keys reveals nothing that helps a guess. */
struct token_file {
    arena arena;
    hash_map entries;
    EVP_MD *sha256; /* looking it up costs more than a digest, and takes a lock */
};

static void make_key(char key[KEY_SIZE], const token_file *self, const char *token) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (!EVP_Digest(token, strlen(token), digest, NULL, self->sha256, NULL))
        abort(); /* out of memory, and any key at all might be someone's */
    for (size_t i = 0; i < sizeof digest; i++) {
        key[2 * i] = (char)('a' + digest[i] / 16);
        key[2 * i + 1] = (char)('a' + digest[i] % 16);
    }
    key[KEY_SIZE - 1] = '\0';
}

/* Text. */

static const char *encoding_of(bytes raw) {
    if (raw.length >= 2 && (memcmp(raw.data, "\xff\xfe", 2) == 0 || raw.data[1] == '\0'))
        return "UTF-16LE";
    if (raw.length >= 2 && (memcmp(raw.data, "\xfe\xff", 2) == 0 || raw.data[0] == '\0'))
        return "UTF-16BE";
    return "UTF-8";
}

/* Converts as much as is valid, and returns whether that was all. */
static bool convert_to_utf8(buffer *out, buffer *raw) {
    iconv_t converter = iconv_open("UTF-8", encoding_of(buffer_bytes(raw)));
    if ((intptr_t)converter == -1)
        return false;
    char *from = raw->data;
    size_t left = raw->length;
    size_t room = 2 * raw->length;
    char *to = buffer_reserve(out, room);
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    out->length = (size_t)(to - out->data);
    return left == 0;
}

/* The length of the space at `text`, counting those that pasting and editors bring along. */
static size_t space_length(const char *text) {
    static const char *const spaces[] = {" ", "\t", "\xc2\xa0", "\xe2\x80\x8b", BYTE_ORDER_MARK};
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        if (text_starts_with(text, spaces[i]))
            return strlen(spaces[i]);
    }
    return 0;
}

static char *skip_spaces(char *text) {
    for (size_t length; (length = space_length(text)) > 0;)
        text += length;
    return text;
}

static char *trim(char *text) {
    char *start = skip_spaces(text);
    char *end = start;
    for (char *at = start; *at; at = skip_spaces(at + 1))
        end = at + 1;
    *end = '\0';
    return start;
}

/* Lines. These functions return what is wrong, or NULL. */

/* Cuts the next field out of `*rest`, which becomes NULL after the last. */
static const char *cut_field(char **out, char **rest) {
    char *at = skip_spaces(*rest);
    char *start = at;
    char *end = at;
    if (*at == '"') {
        for (at++; *at != '"' || at[1] == '"'; at += *at == '"' ? 2 : 1) {
            if (!*at)
                return "a quote is not closed";
            *end++ = *at;
        }
        at = skip_spaces(at + 1);
    } else {
        at += strcspn(at, ",\"");
        end = at;
    }
    if (*at && *at != ',')
        return "a quote is in the middle of a field; the format is " FORMAT;
    *rest = *at ? at + 1 : NULL;
    *end = '\0';
    *out = trim(start);
    return NULL;
}

/* As some spreadsheets save it. Split at the commas between its groups, it would name a group as
 * the user. */
static bool has_other_separators(const char *line) {
    size_t count = 0;
    for (const char *at = line; *at && *at != ','; at++)
        count += (*at == ';' || *at == '\t') && !strchr(",\t", at[1]);
    return count >= UID;
}

static const char *cut_fields(char *fields[COLUMN_COUNT], char *line) {
    if (has_other_separators(line))
        return "its fields are separated by semicolons or tabs; use commas: " FORMAT;
    for (size_t column = 0; line; column++) {
        char *field = NULL;
        const char *problem = cut_field(&field, &line);
        if (problem)
            return problem;
        if (column < COLUMN_COUNT)
            fields[column] = field;
        else if (*field)
            return "it has more than four fields; several groups go in one pair of plain quotes";
    }
    return NULL;
}

/* Taken for a user, a row of column names would let in anyone who sends the word "token". */
static bool names_column(const char *field) {
    static const char *const names[] = {"token", "tokens", "user",  "username",
                                        "name",  "uid",    "groups"};
    for (size_t i = 0; field && i < COUNT_OF(names); i++) {
        if (strcasecmp(field, names[i]) == 0)
            return true;
    }
    return false;
}

static bool is_heading(char *const fields[COLUMN_COUNT]) {
    return fields[UID] && strcasecmp(fields[TOKEN], "token") == 0 && names_column(fields[NAME]) &&
           strcasecmp(fields[UID], "uid") == 0;
}

static const char *check_fields(char *const fields[COLUMN_COUNT]) {
    if (!fields[UID])
        return "it has fewer than three fields; the format is " FORMAT;
    if (!*fields[TOKEN] || !*fields[NAME])
        return *fields[TOKEN] ? "the user's name is empty" : "the token is empty";
    if (names_column(fields[TOKEN]) && names_column(fields[UID]))
        return "it names the columns in another order than " FORMAT;
    for (const unsigned char *at = (const unsigned char *)fields[TOKEN]; *at; at++) {
        if (*at <= ' ' || *at > '~')
            return "the token holds a space or a character that is not ASCII";
    }
    for (size_t column = NAME; column < COLUMN_COUNT && fields[column]; column++) {
        const char *field = fields[column];
        if (*field == '\'' || strstr(field, "\xe2\x80\x9c") || strstr(field, "\xe2\x80\x9d"))
            return "only plain double quotes can enclose a field";
        for (; *field; field++) {
            if ((unsigned char)*field < ' ')
                return "a field holds a control character";
        }
    }
    return NULL;
}

static const char *const *split_groups(arena *memory, char *text) {
    size_t most = 1;
    for (const char *at = text; at && *at; at++)
        most += *at == ',';
    const char **groups = (const char **)arena_zeroed(memory, most + 1, sizeof *groups);
    for (size_t count = 0; text;) {
        const char *group = trim(strsep(&text, ","));
        if (*group)
            groups[count++] = arena_string(memory, group);
    }
    return groups;
}

static const char *read_line(token_file *self, char *line, size_t number) {
    char *fields[COLUMN_COUNT] = {0};
    line = skip_spaces(line);
    if (*line == '#' || line[strspn(line, ", \t\"")] == '\0')
        return NULL;
    const char *problem = cut_fields(fields, line);
    if (problem || is_heading(fields))
        return problem;
    problem = check_fields(fields);
    if (problem)
        return problem;

    entry *added = ARENA_NEW(&self->arena, entry);
    make_key(added->key, self, fields[TOKEN]);
    const entry *earlier = hash_map_get(&self->entries, added->key);
    if (earlier)
        return arena_printf(&self->arena, "its token is already on line %zu", earlier->line);
    added->line = number;
    added->user.name = arena_string(&self->arena, fields[NAME]);
    added->user.uid = *fields[UID] ? arena_string(&self->arena, fields[UID]) : NULL;
    added->user.groups = split_groups(&self->arena, fields[GROUPS]);
    hash_map_put(&self->entries, added->key, added);
    return NULL;
}

/* If `is_whole` is false, the text was cut off where the file stops being text. */
static lw_error *read_lines(token_file *self, const char *path, char *text, bool is_whole) {
    for (size_t number = 1; text; number++) {
        char *line = text;
        char *end = line + strcspn(line, "\r\n");
        text = *end ? end + (text_starts_with(end, "\r\n") ? 2 : 1) : NULL;
        *end = '\0';
        const char *problem =
            text || is_whole ? read_line(self, line, number) : "it is not text in UTF-8 or UTF-16";
        if (problem)
            return lw_error_new(LW_ERROR_BAD_INPUT, "%s, line %zu: %s", path, number, problem);
    }
    return NULL;
}

lw_error *token_file_load(token_file **out, const char *path) {
    token_file *self = ALLOC(token_file);
    self->sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
    buffer raw = {0};
    buffer text = {0};
    lw_error *err = path ? file_read(&raw, path, LARGEST_FILE) : NULL;
    if (!err && path) {
        buffer_reserve(&text, 0);
        bool is_whole = convert_to_utf8(&text, &raw);
        is_whole &= strlen(buffer_text(&text)) == text.length;
        err = read_lines(self, path, text.data, is_whole);
    }
    buffer_free(&raw);
    buffer_free(&text);
    if (err)
        token_file_free(self);
    else
        *out = self;
    return err;
}

const char *token_file_admit(token_file *self, user admitted) {
    char secret[SHA256_DIGEST_LENGTH];
    if (getentropy(secret, sizeof secret) != 0)
        abort(); /* a token that can be guessed is worse */
    buffer text = {0};
    base64_encode(&text, (bytes){secret, sizeof secret}, BASE64_PADDED);
    const char *token = arena_string(&self->arena, buffer_text(&text));
    buffer_free(&text);

    entry *added = ARENA_NEW(&self->arena, entry);
    make_key(added->key, self, token);
    added->user = admitted;
    hash_map_put(&self->entries, added->key, added);
    return token;
}

const user *token_file_find(const token_file *self, const char *token) {
    if (!self || text_is_empty(token))
        return NULL;
    char key[KEY_SIZE];
    make_key(key, self, token);
    const entry *found = hash_map_get(&self->entries, key);
    return found ? &found->user : NULL;
}

void token_file_free(token_file *self) {
    if (!self)
        return;
    EVP_MD_free(self->sha256);
    hash_map_free(&self->entries);
    arena_free(&self->arena);
    alloc_free(self);
}
