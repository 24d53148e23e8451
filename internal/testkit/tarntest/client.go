package tarntest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/api/apiclient"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// Reply is an HTTP reply, read whole.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Do sends one request, with header names and values.
func Do(method, url string, body []byte, header ...string) (Reply, error) {
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return Reply{}, err
	}
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return Reply{reply.StatusCode, reply.Header, string(text)}, err
}

// TrySend sends a request once over OTLP/HTTP. Only nil means that it was acknowledged.
func (s *Server) TrySend(request otlpdata.Request) error {
	body, err := request.MarshalProto()
	if err != nil {
		return err
	}
	reply, err := Do(http.MethodPost, "http://"+s.OTLPHTTP+"/v1/"+request.Signal.String(), body, "Content-Type", "application/x-protobuf", "Authorization", "Bearer "+s.Token)
	if err == nil && reply.Status != http.StatusOK {
		err = fmt.Errorf("status %d: %s", reply.Status, reply.Body)
	}
	return err
}

// Send requires that each request is acknowledged.
func (s *Server) Send(requests ...otlpdata.Request) {
	s.t.Helper()
	for _, request := range requests {
		require.NoError(s.t, s.TrySend(request))
	}
}

// Post requires that a call of the API succeeds, and returns the reply's body.
func (s *Server) Post(path string, body any) []byte {
	s.t.Helper()
	reply, err := apiclient.Client{Endpoint: s.API, Token: s.Token}.Post(s.t.Context(), path, body)
	require.NoError(s.t, err, "%s %v", path, body)
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	require.NoError(s.t, err)
	return content
}

// Get requires that a read of the API succeeds, and returns the reply's body.
func (s *Server) Get(path string) string {
	s.t.Helper()
	reply, err := Do(http.MethodGet, "http://"+s.API+path, nil, "Authorization", "Bearer "+s.Token)
	require.NoError(s.t, err)
	require.Equal(s.t, http.StatusOK, reply.Status, "%s: %s", path, reply.Body)
	return reply.Body
}

// Maintain runs tasks, in order.
func (s *Server) Maintain(tasks ...string) {
	s.t.Helper()
	for _, task := range tasks {
		s.Post("/api/v1/maintenance/run", map[string]string{"task": task})
	}
}

// SQL returns a query's rows as one line of JSON.
func (s *Server) SQL(query string) string {
	s.t.Helper()
	var result struct{ Rows json.RawMessage }
	require.NoError(s.t, json.Unmarshal(s.Post("/api/v1/sql", map[string]string{"sql": query}), &result))
	return strings.ReplaceAll(string(result.Rows), "\n", "")
}

// Records reads a whole table back through SQL.
func (s *Server) Records(table *schema.Table) telemetrytest.Records {
	s.t.Helper()
	content := s.Post("/api/v1/sql", map[string]string{"sql": "FROM " + table.Name, "format": "parquet"})
	return telemetrytest.RecordsIn(s.t, telemetrytest.ReadResult(s.t, table, content))
}
