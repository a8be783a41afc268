#include "auth/kubeconfig.h"

#include "base64.h"
#include "json/json.h"

static void write_data_line(buffer *out, const char *name, bytes pem) {
    buffer_printf(out, "    %s-data: ", name);
    base64_encode(out, pem, BASE64_PADDED);
    buffer_append_char(out, '\n');
}

const char *kubeconfig_compose(arena *arena, const kubeconfig_parts *parts) {
    const char *server_url = parts->server_url;
    buffer text = {0};
    buffer_append_text(&text, "apiVersion: v1\n"
                              "kind: Config\n"
                              "clusters:\n"
                              "- name: listwatch\n"
                              "  cluster:\n"
                              "    server: ");
    if (server_url[strspn(server_url, "abcdefghijklmnopqrstuvwxyz0123456789-.:/[]")] == '\0')
        buffer_append_text(&text, server_url); /* bare, for scripts that cut it out */
    else
        json_write_text(&text, server_url);
    buffer_append_char(&text, '\n');
    write_data_line(&text, "certificate-authority", parts->authority);
    buffer_append_text(&text, "users:\n"
                              "- name: listwatch-admin\n"
                              "  user:\n");
    if (parts->token) {
        buffer_printf(&text, "    token: \"%s\"\n", parts->token);
    } else {
        write_data_line(&text, "client-certificate", parts->certificate);
        write_data_line(&text, "client-key", parts->key);
    }
    buffer_append_text(&text, "contexts:\n"
                              "- name: listwatch\n"
                              "  context:\n"
                              "    cluster: listwatch\n"
                              "    user: listwatch-admin\n"
                              "current-context: listwatch\n");
    const char *whole = arena_string(arena, buffer_text(&text));
    buffer_free(&text);
    return whole;
}
