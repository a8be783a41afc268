package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// definition is what the table takes from an OpenAPI schema.
type definition struct {
	Properties map[string]definition `json:"properties"`
	Items      *definition           `json:"items"`
	Values     *definition           `json:"additionalProperties"`
	Required   []string              `json:"required"`
	Enum       []string              `json:"enum"`
	Default    json.RawMessage       `json:"default"`
	ListType   string                `json:"x-kubernetes-list-type"`
	ListKeys   []string              `json:"x-kubernetes-list-map-keys"`
	MapType    string                `json:"x-kubernetes-map-type"`
}

// reference is what a running kube-apiserver says about itself.
type reference struct {
	version     string
	discovery   []metav1.APIResourceList
	definitions map[string]definition
}

type connection struct {
	server string
	client http.Client
}

// connect takes a kubeconfig with one cluster and one user, whose certificates are inline.
func connect(kubeconfig string) (*connection, error) {
	var config struct {
		Clusters []struct {
			Cluster struct {
				Server    string `json:"server"`
				Authority []byte `json:"certificate-authority-data"`
			} `json:"cluster"`
		} `json:"clusters"`
		Users []struct {
			User struct {
				Certificate []byte `json:"client-certificate-data"`
				Key         []byte `json:"client-key-data"`
			} `json:"user"`
		} `json:"users"`
	}
	text, err := os.ReadFile(kubeconfig)
	if err != nil {
		return nil, err
	}
	if err := yaml.Unmarshal(text, &config); err != nil {
		return nil, fmt.Errorf("%s: %w", kubeconfig, err)
	}
	if len(config.Clusters) != 1 || len(config.Users) != 1 {
		return nil, fmt.Errorf("%s: expected one cluster and one user", kubeconfig)
	}
	cluster, user := config.Clusters[0].Cluster, config.Users[0].User
	certificate, err := tls.X509KeyPair(user.Certificate, user.Key)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", kubeconfig, err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cluster.Authority)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{certificate}}}
	return &connection{cluster.Server, http.Client{Transport: transport, Timeout: time.Minute}}, nil
}

func (c *connection) get(path string, into any) error {
	response, err := c.client.Get(c.server + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", path, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(into)
}

func readReference(kubeconfig string) (*reference, error) {
	server, err := connect(kubeconfig)
	if err != nil {
		return nil, err
	}
	var version struct{ GitVersion string }
	if err := server.get("/version", &version); err != nil {
		return nil, err
	}
	var groups metav1.APIGroupList
	if err := server.get("/apis", &groups); err != nil {
		return nil, err
	}
	paths := []string{"/api/v1"}
	for _, group := range groups.Groups {
		for _, version := range group.Versions {
			paths = append(paths, "/apis/"+version.GroupVersion)
		}
	}

	result := &reference{version: version.GitVersion, definitions: map[string]definition{}}
	for _, path := range paths {
		var resources metav1.APIResourceList
		if err := server.get(path, &resources); err != nil {
			return nil, err
		}
		var document struct {
			Components struct{ Schemas map[string]definition }
		}
		if err := server.get("/openapi/v3"+path, &document); err != nil {
			return nil, err
		}
		result.discovery = append(result.discovery, resources)
		maps.Copy(result.definitions, document.Components.Schemas)
	}
	return result, nil
}
