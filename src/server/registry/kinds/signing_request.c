/* CertificateSigningRequests: who asks is the server's word, and approving and signing each take a
 * permission on the signer. */
#include "auth/authorize.h"
#include "base64.h"
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/kinds.h"
#include "registry/metadata.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#define GROUP "certificates.k8s.io"
#define CONDITIONS "status.conditions"
#define CERTIFICATE "status.certificate"

enum {
    SHORTEST_LIFE_SECONDS = 600
};

static bool may(const operation *op, const char *verb, const char *signer) {
    lw_error *err = authorize(op->registry->policy, &(access_request){
                                                        .user = op->user,
                                                        .verb = verb,
                                                        .group = GROUP,
                                                        .version = "*",
                                                        .resource = "signers",
                                                        .subresource = "",
                                                        .namespace = "",
                                                        .name = signer,
                                                    });
    bool is_allowed = !err;
    lw_error_free(err);
    return is_allowed;
}

/* NULL unless it is a request in PEM that is signed with its own key. */
static X509_REQ *parse_request(const json *request) {
    buffer pem = {0};
    base64_decode(&pem, bytes_of(json_text_at(request, "spec.request")), BASE64_PADDED);
    BIO *source = BIO_new_mem_buf(buffer_text(&pem), (int)pem.length);
    X509_REQ *parsed = PEM_read_bio_X509_REQ(source, NULL, NULL, "");
    if (parsed && X509_REQ_verify(parsed, X509_REQ_get0_pubkey(parsed)) != 1) {
        X509_REQ_free(parsed);
        parsed = NULL;
    }
    ERR_clear_error();
    BIO_free(source);
    buffer_free(&pem);
    return parsed;
}

static bool asks_to_be_master(const json *request) {
    X509_REQ *parsed = parse_request(request);
    const X509_NAME *name = parsed ? X509_REQ_get_subject_name(parsed) : NULL;
    bool is_master = false;
    for (int i = -1; (i = X509_NAME_get_index_by_NID(name, NID_organizationName, i)) >= 0;) {
        unsigned char *group = NULL;
        if (ASN1_STRING_to_UTF8(&group, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(name, i))) > 0)
            is_master |= text_equal((const char *)group, GROUP_MASTERS);
        OPENSSL_free(group);
    }
    X509_REQ_free(parsed);
    return is_master;
}

static lw_error *check_permission(operation *op, json *request, const json *old) {
    const char *signer = json_text_at(old ? old : request, "spec.signerName");
    if (!old && text_equal(signer, "kubernetes.io/kube-apiserver-client") &&
        asks_to_be_master(request))
        return status_forbidden(operation_subject(op), "%s may not be asked for the group %s",
                                signer, GROUP_MASTERS);

    const char *verb = text_equal(op->subresource, "approval") ? "approve" : NULL;
    if (text_equal(op->subresource, "status") &&
        (has_changed(request, old, CERTIFICATE) || has_changed(request, old, CONDITIONS)))
        verb = "sign";
    const char *domain = arena_printf(op->arena, "%.*s/*", (int)strcspn(signer, "/"), signer);
    if (verb && !may(op, verb, signer) && !may(op, verb, domain))
        return status_forbidden(operation_subject(op),
                                "user not permitted to %s requests with signerName \"%s\"", verb,
                                signer);
    return NULL;
}

static void name_requester(json *spec, const user *requester) {
    json_set_text(spec, "username", requester->name);
    json_set_text(spec, "uid", text_or_null(requester->uid));
    json_remove(spec, "groups");
    EACH_TEXT(group, requester->groups)
        json_append(json_ensure_array(spec, "groups"), json_new_text(spec->arena, *group));
    json_set(spec, "extra",
             json_count(requester->extra) > 0 ? json_clone(spec->arena, requester->extra) : NULL);
}

static bool is_verdict(const char *type) {
    return text_is_one_of(type, TEXT_LIST("Approved", "Denied"));
}

static void prepare(operation *op, json *request, const json *old) {
    if (!old)
        name_requester(json_get(request, "spec"), op->user);
    if (!*op->subresource)
        return;

    hash_map earlier = {0};
    JSON_EACH_ITEM(condition, json_at(old, CONDITIONS))
        hash_map_put(&earlier, json_text_at(condition, "type"), condition);
    JSON_EACH_ITEM(condition, json_at(request, CONDITIONS)) {
        const char *type = json_text_at(condition, "type");
        const json *before = hash_map_get(&earlier, type);
        if (before && is_verdict(type) && text_equal(op->subresource, "status"))
            *condition = *json_clone(op->arena, before);
        if (!json_has(condition, "lastUpdateTime"))
            json_set(condition, "lastUpdateTime", json_now(op->arena));
        if (!json_has(condition, "lastTransitionTime"))
            json_set(condition, "lastTransitionTime",
                     has_changed(condition, before, "status")
                         ? json_now(op->arena)
                         : json_get(before, "lastTransitionTime"));
    }
    hash_map_free(&earlier);
}

static void check_spec(causes *found, const json *request) {
    const json *spec = json_get(request, "spec");
    X509_REQ *parsed = parse_request(request);
    if (!parsed)
        cause_invalid(found, PATH_FIELD(SPEC_PATH, "request"), NULL,
                      "must be a signed CERTIFICATE REQUEST in PEM");
    X509_REQ_free(parsed);

    check_required(found, SPEC_PATH, spec, "usages");
    check_range(found, SPEC_PATH, spec, "expirationSeconds", SHORTEST_LIFE_SECONDS, INT64_MAX);
    const char *signer = json_text_at(spec, "signerName");
    if (check_required(found, SPEC_PATH, spec, "signerName") && !strchr(signer, '/'))
        cause_invalid_text(found, PATH_FIELD(SPEC_PATH, "signerName"), signer,
                           "must be a domain and a path, as in example.com/signer");
}

static void check_conditions(causes *found, const operation *op, const json *now, const json *old) {
    const field_path *list_path = PATH_FIELD(NULL, CONDITIONS);
    const char *const *final_types = TEXT_LIST("Approved", "Denied", "Failed");
    hash_map seen = {0};
    JSON_EACH_ITEM(condition, now) {
        const field_path *path = PATH_INDEX(list_path, condition_index);
        const char *type = json_text_at(condition, "type");
        check_required(found, path, condition, "type");
        if (check_required(found, path, condition, "status"))
            check_choice(found, path, condition, "status",
                         text_is_one_of(type, final_types) ? TEXT_LIST("True")
                                                           : TEXT_LIST("False", "True", "Unknown"));
        if (was_seen(&seen, type))
            cause_duplicate(found, PATH_FIELD(path, "type"), json_get(condition, "type"));
    }
    hash_map_free(&seen);

    if (item_of_type(now, "Approved") && item_of_type(now, "Denied"))
        cause_invalid(found, list_path, NULL, "cannot be both Approved and Denied");
    EACH_TEXT(type, final_types) {
        if (item_of_type(old, *type) && !item_of_type(now, *type))
            cause_forbidden(found, list_path, "%s may not be removed", *type);
        if (!item_of_type(old, *type) && item_of_type(now, *type) && is_verdict(*type) &&
            !text_equal(op->subresource, "approval"))
            cause_forbidden(found, list_path, "%s may be added only through approval", *type);
    }
}

static void validate(causes *found, operation *op, const json *request, const json *old) {
    if (!old)
        check_spec(found, request);
    check_conditions(found, op, json_at(request, CONDITIONS), json_at(old, CONDITIONS));
    if (json_has(old, CERTIFICATE) && has_changed(request, old, CERTIFICATE))
        cause_forbidden(found, PATH_FIELD(NULL, CERTIFICATE), "may not change once it is set");
}

static void fill_row(json *cells, const json *request, const resource *self) {
    (void)self;
    const json *life = json_at(request, "spec.expirationSeconds");
    cell_name(cells, request);
    cell_age(cells, request);
    cell_text(cells, json_text_at(request, "spec.signerName"));
    cell_text(cells, json_text_at(request, "spec.username"));
    cell_text(cells, life ? duration_text(cells->arena, life->integer) : CELL_NONE);

    const json *conditions = json_at(request, CONDITIONS);
    const char *verdict = item_of_type(conditions, "Approved") ? "Approved" : "Pending";
    cell_printf(cells, "%s%s%s", item_of_type(conditions, "Denied") ? "Denied" : verdict,
                item_of_type(conditions, "Failed") ? ",Failed" : "",
                json_has(request, CERTIFICATE) ? ",Issued" : "");
}

const kind_rules signing_request_rules = {
    .group = GROUP,
    .kind = "CertificateSigningRequest",
    .check_name = name_check_path_segment,
    .partials =
        (const partial_update[]){{"", TEXT_LIST("spec", "status")},
                                 {"status", TEXT_LIST("spec"), TEXT_LIST("spec", CONDITIONS)},
                                 {"approval", TEXT_LIST("spec", CERTIFICATE)},
                                 {0}},
    .prepare = prepare,
    .validate = validate,
    .claim = check_permission,
    .fields = (const selectable_field[]){{"spec.signerName"}, {0}},
    .columns = (const table_column[]){NAME_COLUMN,
                                      AGE_COLUMN,
                                      {"SignerName"},
                                      {"Requestor"},
                                      {"RequestedDuration"},
                                      {"Condition"},
                                      {0}},
    .fill_row = fill_row,
};
