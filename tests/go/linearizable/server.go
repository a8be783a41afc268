package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const requestTimeout = 5 * time.Second

var start = time.Now()

// server has a bare HTTP client, since client-go's own would send some writes twice.
type server struct {
	url    string
	client *http.Client
}

type configMap struct {
	Metadata struct {
		Name            string `json:"name"`
		ResourceVersion string `json:"resourceVersion,omitempty"`
	} `json:"metadata"`
	Data struct {
		Value int64 `json:"value,string"`
	} `json:"data"`
}

func connect(kubeconfig string) (*server, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.Timeout = requestTimeout
	client, err := rest.HTTPClientFor(config)
	return &server{config.Host, client}, err
}

// send decodes the answer into `into` if that is not nil and the status is a success.
func (s *server) send(method, path string, body, into any) (status int, err error) {
	var text []byte
	if body != nil {
		if text, err = json.Marshal(body); err != nil {
			return 0, err
		}
	}
	url := s.url + "/api/v1/namespaces/" + *namespace + "/configmaps" + path
	request, err := http.NewRequest(method, url, bytes.NewReader(text))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if into != nil && response.StatusCode/100 == 2 {
		err = json.NewDecoder(response.Body).Decode(into)
	}
	return response.StatusCode, err
}

func classify(verb verb, status int, err error) outcome {
	var network *net.OpError
	switch {
	case err == nil && status/100 == 2, verb == get && status == http.StatusNotFound:
		return done
	case verb == get, errors.As(err, &network) && network.Op == "dial":
		return void
	case status == http.StatusConflict:
		return conflict
	case status == http.StatusNotFound:
		return missing
	case status/100 == 4 && status != http.StatusRequestTimeout:
		return void
	default:
		return unknown
	}
}

func (s *server) call(name string, asked request) call {
	var body, answer configMap
	body.Metadata.Name = name
	body.Metadata.ResourceVersion = asked.base.version
	body.Data.Value = asked.value

	made := call{request: asked, server: s, began: time.Since(start)}
	var status int
	var err error
	switch asked.verb {
	case get:
		status, err = s.send(http.MethodGet, "/"+name, nil, &answer)
	case create:
		status, err = s.send(http.MethodPost, "", body, &answer)
	case update:
		status, err = s.send(http.MethodPut, "/"+name, body, &answer)
	default:
		options := map[string]any{"preconditions": map[string]string{"resourceVersion": asked.base.version}}
		status, err = s.send(http.MethodDelete, "/"+name, options, nil)
	}
	made.ended = time.Since(start)
	made.outcome = classify(asked.verb, status, err)
	made.result = copyOf{answer.Data.Value, answer.Metadata.ResourceVersion}
	return made
}

// discard reports whether the object is gone.
func (s *server) discard(name string) bool {
	status, _ := s.send(http.MethodDelete, "/"+name, nil, nil)
	return status/100 == 2 || status == http.StatusNotFound
}
