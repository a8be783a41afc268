package main

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"listwatch/schemagen/kinds"
)

// The resources that etcd does not hold under their own names. No API tells.
var oddKeyPrefixes = map[string]string{
	"apiservices":               "apiregistration.k8s.io/apiservices",
	"customresourcedefinitions": "apiextensions.k8s.io/customresourcedefinitions",
	"endpoints":                 "services/endpoints",
	"ingresses":                 "ingress",
	"nodes":                     "minions",
	"replicationcontrollers":    "controllers",
	"services":                  "services/specs",
}

func keyPrefix(resource metav1.APIResource) string {
	if !slices.Contains(resource.Verbs, "watch") {
		return "NULL"
	}
	if odd, found := oddKeyPrefixes[resource.Name]; found {
		return quoted("/registry/" + odd + "/")
	}
	return quoted("/registry/" + resource.Name + "/")
}

func words(list []string) string {
	switch strings.Join(list, " ") {
	case "":
		return "no_words"
	case "create delete deletecollection get list patch update watch":
		return "all_verbs"
	case "get patch update":
		return "edit_verbs"
	}
	return "TEXT_LIST(" + quoted(list...) + ")"
}

func subresources(list metav1.APIResourceList, parent string) string {
	var rows strings.Builder
	for _, resource := range list.APIResources {
		name, isOwn := strings.CutPrefix(resource.Name, parent+"/")
		if !isOwn {
			continue
		}
		groupVersion := "NULL, NULL"
		if resource.Version != "" {
			groupVersion = quoted(resource.Group, resource.Version)
		}
		fmt.Fprintf(&rows, ",\n         {%q, %s, %q, %s}", name, groupVersion, resource.Kind, words(resource.Verbs))
	}
	if rows.Len() == 0 {
		return "NULL, 0"
	}
	return "SUBRESOURCES(" + rows.String()[1:] + ")"
}

func writeResources(out *strings.Builder, discovery []metav1.APIResourceList) {
	out.WriteString("const api_resource builtin_resources[] = {\n")
	for _, list := range discovery {
		version := schema.FromAPIVersionAndKind(list.GroupVersion, "").GroupVersion()
		for _, resource := range list.APIResources {
			if strings.Contains(resource.Name, "/") {
				continue
			}
			goType, found := kinds.Scheme.AllKnownTypes()[version.WithKind(resource.Kind)]
			if !found {
				panic("no Go type for " + list.GroupVersion + " " + resource.Kind)
			}
			names := quoted(version.Group, version.Version, list.GroupVersion, resource.Kind,
				resource.Kind+"List", resource.Name, resource.SingularName)
			fmt.Fprintf(out, "    {%s, %t,\n     %s, %s, %s, %s,\n     &%s, %s},\n", names, resource.Namespaced,
				words(resource.Verbs), words(resource.ShortNames), words(resource.Categories),
				subresources(list, resource.Name), identifier(goType), keyPrefix(resource))
		}
	}
	out.WriteString("};\nconst size_t builtin_resource_count = COUNT_OF(builtin_resources);\n")
}
