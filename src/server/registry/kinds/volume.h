/* What PersistentVolumes, their claims and their attachments share. */
#pragma once

#include "registry/causes.h"

/* The older way to name a storage class, which wins over the field. */
#define STORAGE_CLASS_ANNOTATION "volume.beta.kubernetes.io/storage-class"

/* For the capacity and the source in a PersistentVolumeSpec, which may be NULL. */
void default_persistent_volume_spec(json *spec);

/* The access modes and the volume mode in the spec of a volume or a claim. */
void check_volume_modes(causes *found, const field_path *path, const json *spec);

/* For the claim templates of pods and StatefulSets too. */
void check_claim_spec(causes *found, const field_path *spec_path, const json *spec);

/* Each of these takes a volume or a claim. */
const char *storage_class_of(const json *object);
void cell_phase(json *cells, const json *object);

void cell_access_modes(json *cells, const json *modes);
