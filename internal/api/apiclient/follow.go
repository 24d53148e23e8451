package apiclient

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Follow hands each server-sent event's data to visit until ctx ends. If the connection
// is lost, it says so in notes, and resumes after the last event once the server is back.
func (c Client) Follow(ctx context.Context, path string, notes io.Writer, visit func(data []byte) error) error {
	const retry = time.Second
	lastID := ""
	wasConnected := true
	for {
		reply, err := c.do(ctx, http.MethodGet, path, nil, http.Header{"Last-Event-Id": {lastID}})
		if _, refused := errors.AsType[*Problem](err); refused {
			return err
		}
		if err == nil {
			wasConnected = true
			err = readEvents(reply.Body, &lastID, visit)
			_ = reply.Body.Close()
			if err != nil {
				return err
			}
		}
		if wasConnected && ctx.Err() == nil {
			_, _ = fmt.Fprintln(notes, "The connection was lost. Nothing is missed once it is back.")
		}
		wasConnected = false
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(retry):
		}
	}
}

// readEvents returns nil when the connection ends. An event counts only once it is complete.
func readEvents(body io.Reader, lastID *string, visit func([]byte) error) error {
	fields := map[string][]byte{}
	lines := bufio.NewReader(body)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return nil //nolint:nilerr // the caller reconnects
		}
		if name, value, isField := bytes.Cut(bytes.TrimSuffix(line, []byte("\n")), []byte(": ")); isField {
			fields[string(name)] = value
			continue
		}
		if string(fields["event"]) == "problem" {
			problem := &Problem{}
			if err := json.Unmarshal(fields["data"], problem); err != nil {
				return fmt.Errorf("the stream ended with a problem that cannot be read: %w", err)
			}
			return problem.asError()
		}
		if fields["data"] != nil {
			if err := visit(fields["data"]); err != nil {
				return err
			}
		}
		*lastID = string(fields["id"])
		clear(fields)
	}
}
