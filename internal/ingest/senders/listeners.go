package senders

import "slices"

// Listener is a port on which this node receives.
type Listener struct {
	Transport  string            `json:"transport" enum:"http,grpc"`
	Host       string            `json:"host" doc:"An IP address, or empty for every interface. For a Unix socket, its path"`
	Port       int               `json:"port" doc:"0 for a Unix socket"`
	TLS        bool              `json:"tls"`
	NeedsToken bool              `json:"needs_token"`
	Signals    []string          `json:"signals" doc:"Those that have a pipeline"`
	Paths      map[string]string `json:"paths,omitempty" doc:"Of OTLP over HTTP, by signal"`
}

// AddListener lists a port until remove is called.
func (r *Registry) AddListener(listener Listener) (remove func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listeners = append(r.listeners, &listener)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.listeners = slices.DeleteFunc(r.listeners, func(l *Listener) bool { return l == &listener })
	}
}
