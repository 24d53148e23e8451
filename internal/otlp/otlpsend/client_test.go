package otlpsend

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// logs makes records of about 100 bytes, whose event names count from 0.
func logs(count int) otlpdata.Request {
	all := plog.NewLogs()
	records := all.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	for i := range count {
		record := records.AppendEmpty()
		record.SetEventName(fmt.Sprint(i))
		record.Body().SetStr(strings.Repeat("x", 90))
	}
	return otlpdata.FromLogs(all)
}

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return New(server.Listener.Addr().String(), "")
}

func refuse(w http.ResponseWriter, code int, message string) {
	body, _ := proto.Marshal(&status.Status{Message: message})
	w.Header().Set("Content-Type", protobufType)
	w.WriteHeader(code)
	_, _ = w.Write(body)
}

func TestSend(t *testing.T) {
	var got *http.Request
	var body []byte
	client := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		got = r
		body, _ = io.ReadAll(r.Body)
	})
	want, err := logs(2).MarshalProto()
	require.NoError(t, err)

	require.NoError(t, client.Send(t.Context(), logs(2)))
	assert.Equal(t, "POST /v1/logs", got.Method+" "+got.URL.Path)
	assert.Equal(t, protobufType, got.Header.Get("Content-Type"))
	assert.Empty(t, got.Header.Values("Authorization"))
	assert.Equal(t, want, body)

	require.NoError(t, New("http://"+client.endpoint+"/otlp/", "secret").Send(t.Context(), logs(2)))
	assert.Equal(t, "/otlp/v1/logs", got.URL.Path)
	assert.Equal(t, "Bearer secret", got.Header.Get("Authorization"))
}

func TestRetriesBackPressure(t *testing.T) {
	for _, code := range []int{429, 502, 503, 504} {
		var attempts atomic.Int32
		client := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			assert.NotEmpty(t, body)
			if attempts.Add(1) == 1 {
				refuse(w, code, "busy")
			}
		})
		require.NoError(t, client.Send(t.Context(), logs(1)))
		assert.EqualValues(t, 2, attempts.Load())
	}
}

func TestWaitsAsLongAsAsked(t *testing.T) {
	check := func(header string, want, tolerance time.Duration) {
		t.Helper()
		client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", header)
			refuse(w, http.StatusTooManyRequests, "over quota")
		})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		client.OnRetry = func(cause error, wait time.Duration) {
			assert.ErrorContains(t, cause, "over quota")
			assert.InDelta(t, want, wait, float64(tolerance))
			cancel()
		}
		assert.ErrorIs(t, client.Send(ctx, logs(1)), context.Canceled)
	}
	check("42", 42*time.Second, 0)
	check(time.Now().Add(2*time.Minute).UTC().Format(http.TimeFormat), 2*time.Minute, time.Minute)
	check("0", 100*time.Millisecond, 51*time.Millisecond)
	check("soon", 100*time.Millisecond, 51*time.Millisecond)
}

func TestGivesUpWithTheServersReason(t *testing.T) {
	client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		refuse(w, http.StatusServiceUnavailable, "the disk is full")
	})
	assert.ErrorContains(t, client.Send(t.Context(), logs(1)), "503 Service Unavailable: the disk is full")
}

func TestFinalFailures(t *testing.T) {
	check := func(want string, answer http.HandlerFunc) {
		t.Helper()
		var attempts atomic.Int32
		client := serve(t, func(w http.ResponseWriter, r *http.Request) {
			attempts.Add(1)
			answer(w, r)
		})
		assert.ErrorContains(t, client.Send(t.Context(), logs(1)), want)
		assert.EqualValues(t, 1, attempts.Load())
	}
	check(`400 Bad Request: bad \x1b[2J`, func(w http.ResponseWriter, _ *http.Request) { refuse(w, 400, "bad \x1b[2J") })
	check("500 Internal Server Error: broken", func(w http.ResponseWriter, _ *http.Request) { refuse(w, 500, "broken") })
	check("a single record of", func(w http.ResponseWriter, _ *http.Request) { refuse(w, 413, "") })
	check("no token (check TARN_TOKEN)", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no token", http.StatusUnauthorized) })
	check("is this the OTLP/HTTP port", http.NotFound)
	check("a web page", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!DOCTYPE html>") })
	check("302 Found", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) })
	check("no OTLP/HTTP answer", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
}

func TestNothingListening(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	server.Close()
	assert.EqualError(t, New(server.URL, "").Send(t.Context(), logs(1)),
		"nothing is listening at "+server.Listener.Addr().String()+"; is Tarn running?")
}

func TestBadEndpoint(t *testing.T) {
	for _, endpoint := range []string{"", "http://", "grpc://127.0.0.1:0", "127.0.0.1:port"} {
		assert.ErrorContains(t, New(endpoint, "").Send(t.Context(), logs(1)), "neither host:port nor")
	}
}

func TestSplitsWhatIsTooLarge(t *testing.T) {
	const limit = 350
	check := func(clientLimit int, tooLarge http.HandlerFunc) {
		t.Helper()
		var names string
		client := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if len(body) > limit {
				tooLarge(w, r)
				return
			}
			part, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(body)
			assert.NoError(t, err)
			for record := range otlpdata.AllLogRecords(part) {
				names += record.EventName()
			}
		})
		client.maxBodyBytes = clientLimit
		request := logs(10)
		require.NoError(t, client.Send(t.Context(), request))
		assert.Equal(t, "0123456789", names)
		assert.Equal(t, 10, request.Records())
	}
	check(limit, func(http.ResponseWriter, *http.Request) { t.Error("sent a body over the known limit") })
	check(maxBodyBytes, func(w http.ResponseWriter, _ *http.Request) { refuse(w, 413, "") })
	check(maxBodyBytes, func(w http.ResponseWriter, _ *http.Request) { refuse(w, 400, "http: request body too large") })
}

func TestCountsThePartsThatArrived(t *testing.T) {
	var attempts atomic.Int32
	client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if attempts.Add(1) > 3 {
			refuse(w, 400, "enough")
		}
	})
	client.maxBodyBytes = 250
	err := client.Send(t.Context(), logs(8))
	assert.ErrorContains(t, err, "enough")
	assert.Equal(t, 6, Accepted(err))
}

func TestPartialSuccess(t *testing.T) {
	client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		response := plogotlp.NewExportResponse()
		response.PartialSuccess().SetRejectedLogRecords(2)
		response.PartialSuccess().SetErrorMessage("too old")
		body, _ := response.MarshalProto()
		w.Header().Set("Content-Type", protobufType)
		_, _ = w.Write(body)
	})
	err := client.Send(t.Context(), logs(5))
	assert.ErrorContains(t, err, "rejected 2 of 5 records: too old")
	assert.Equal(t, 3, Accepted(err))
}

func TestARecordThatIsTooLargeCostsNoOther(t *testing.T) {
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if len(body) > 5000 {
			refuse(w, 413, "")
		}
	})
	request := logs(7)
	request.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(1).Body().SetEmptyBytes().FromRaw(make([]byte, 5000))
	err := client.Send(t.Context(), request)
	assert.ErrorContains(t, err, "a single record of")
	assert.Equal(t, []int{6, 1}, []int{Accepted(err), Rejected(err)})
}
