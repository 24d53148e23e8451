package blob_test

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
)

func openS3(t *testing.T, settings blob.S3Settings) *blob.S3 {
	store, err := blob.OpenS3(settings, nil)
	require.NoError(t, err)
	t.Cleanup(store.Close)
	return store
}

func requireUnavailable(t *testing.T, err error) {
	t.Helper()
	require.ErrorIs(t, err, blob.ErrUnavailable)
	require.NotErrorIs(t, err, fs.ErrNotExist)
	require.Equal(t, errs.TryAgain, errs.KindOf(err))
}

// requireOutage tries every operation, all at once.
func requireOutage(t *testing.T, store *blob.S3, cause string) {
	t.Helper()
	ctx, failures := t.Context(), make([]error, 5)
	var operations sync.WaitGroup
	operations.Go(func() { _, failures[0] = blob.Get(ctx, store, "key") })
	operations.Go(func() { _, failures[1] = store.CopyRange(ctx, io.Discard, "key", 1, 1) })
	operations.Go(func() { failures[2] = blob.Put(ctx, store, "other", []byte("content")) })
	operations.Go(func() { failures[3] = store.Delete(ctx, "other") })
	operations.Go(func() {
		for _, err := range store.List(ctx) {
			failures[4] = err
		}
	})
	operations.Wait()
	for _, err := range failures {
		requireUnavailable(t, err)
		require.ErrorContains(t, err, cause)
	}
}

func TestS3OnServices(t *testing.T) {
	server := servicetest.StartS3(t)
	testStore(t, func(t *testing.T) blob.Store { return openS3(t, server.Fresh()) })
	for name, test := range map[string]func(*testing.T, *servicetest.S3){
		"prefixes are apart":               testPrefixes,
		"wrong settings":                   testWrongSettings,
		"failures are retried":             testRetries,
		"a failed part is never skipped":   testFailedPart,
		"a change on the way is refused":   testChangedUpload,
		"abandoned uploads":                testAbandoned,
		"an object that is wrongly denied": testDenied,
	} {
		t.Run(name, func(t *testing.T) { test(t, server) })
	}
	t.Run("a restart", func(t *testing.T) { testRestart(t, server) })
}

func testPrefixes(t *testing.T, server *servicetest.S3) {
	settings := server.Fresh()
	store := openS3(t, settings)
	require.Equal(t, "s3://telemetry/"+settings.Prefix+"/", store.Root())
	settings.Prefix += "-longer"
	require.NoError(t, blob.Put(t.Context(), openS3(t, settings), "key", []byte("another lake's")))
	require.Empty(t, sizes(t, store))

	require.NoError(t, blob.Put(t.Context(), store, "main/key", []byte("damaged")))
	kept, err := store.SetAside(t.Context(), "main/key")
	require.NoError(t, err)
	require.Equal(t, store.Root()+"_quarantine/main/key", kept)
	require.Empty(t, sizes(t, store))
	requireContent(t, store, "_quarantine/main/key", []byte("damaged"))
}

func testWrongSettings(t *testing.T, server *servicetest.S3) {
	settings := server.Fresh()
	settings.SecretAccessKey = "not-the-secret"
	requireOutage(t, openS3(t, settings), "SignatureDoesNotMatch")

	settings = server.Fresh()
	settings.Bucket = "absent"
	_, err := blob.Get(t.Context(), openS3(t, settings), "key")
	requireUnavailable(t, err)
	require.ErrorContains(t, err, "NoSuchBucket")
}

// testRetries fails the first try of each request, and breaks off each long reply.
func testRetries(t *testing.T, server *servicetest.S3) {
	settings := server.Fresh()
	proxy := servicetest.NewProxy(t, settings)
	want := fill(t, openS3(t, settings))
	var requests atomic.Int64
	proxy.Set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if requests.Add(1)%2 == 1 {
			servicetest.Reply(http.StatusServiceUnavailable)(w, r, server)
			return
		}
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, r)
		for name, values := range reply.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(reply.Code)
		_, _ = io.CopyN(w, reply.Body, 3<<20)
	})
	store := openS3(t, proxy.Settings)
	require.Equal(t, want, sizes(t, store))
	require.NoError(t, blob.Put(t.Context(), store, "key", noise(severalParts)))
	requireContent(t, store, "key", noise(severalParts))
	require.NoError(t, store.Delete(t.Context(), "key"))
}

func testFailedPart(t *testing.T, server *servicetest.S3) {
	proxy := servicetest.NewProxy(t, server.Fresh())
	store := openS3(t, proxy.Settings)
	upload, err := store.Create(t.Context(), "key")
	require.NoError(t, err)
	defer upload.Abort()
	proxy.Set(servicetest.Reply(http.StatusForbidden))
	_, err = upload.Write(noise(severalParts))
	requireUnavailable(t, err)
	proxy.Set(nil)
	requireUnavailable(t, upload.Publish())
	require.Empty(t, sizes(t, store))
}

func testChangedUpload(t *testing.T, server *servicetest.S3) {
	proxy := servicetest.NewProxy(t, server.Fresh())
	var once sync.Once
	proxy.Set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		once.Do(func() { r.Body = io.NopCloser(bytes.NewReader([]byte("CONTENT"))) })
		server.ServeHTTP(w, r)
	})
	store := openS3(t, proxy.Settings)
	require.NoError(t, blob.Put(t.Context(), store, "key", []byte("content")))
	requireContent(t, store, "key", []byte("content"))
}

func testAbandoned(t *testing.T, server *servicetest.S3) {
	begin := func(store blob.Store, key string) blob.Upload {
		upload, err := store.Create(t.Context(), key)
		require.NoError(t, err)
		_, err = upload.Write(noise(9 << 20))
		require.NoError(t, err)
		return upload
	}
	store := openS3(t, server.Fresh())
	recent, old, neighbours := begin(store, "recent"), begin(store, "old"), begin(openS3(t, server.Fresh()), "old")
	require.NoError(t, store.AbortAbandoned(t.Context(), time.Now().Add(-time.Hour)))
	require.NoError(t, recent.Publish())
	require.NoError(t, store.AbortAbandoned(t.Context(), time.Now().Add(time.Hour)))
	require.ErrorContains(t, old.Publish(), "NoSuchUpload")
	require.NoError(t, neighbours.Publish())
}

func testDenied(t *testing.T, server *servicetest.S3) {
	proxy := servicetest.NewProxy(t, server.Fresh())
	store := openS3(t, proxy.Settings)
	require.NoError(t, blob.Put(t.Context(), store, "key", []byte("content")))
	proxy.Set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Query().Has("list-type") {
			server.ServeHTTP(w, r)
		} else {
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		}
	})
	_, err := blob.Get(t.Context(), store, "key")
	requireUnavailable(t, err)
}

// testRestart reads all through one: whatever the server says meanwhile, the object never seems lost or changed.
func testRestart(t *testing.T, server *servicetest.S3) {
	store, content := openS3(t, server.Fresh()), noise(300_000)
	require.NoError(t, blob.Put(t.Context(), store, "key", content))
	server.Stop()
	requireOutage(t, store, "connection refused")
	ctx, cancel := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			for ctx.Err() == nil {
				if got, err := blob.Get(ctx, store, "key"); err == nil {
					assert.True(t, bytes.Equal(content, got))
				} else if ctx.Err() == nil {
					assert.ErrorIs(t, err, blob.ErrUnavailable)
				}
			}
		})
	}
	defer readers.Wait()
	defer cancel()
	server.Start()
	requireContent(t, store, "key", content)
}

func mockSettings(endpoint string) blob.S3Settings {
	return blob.S3Settings{Endpoint: endpoint, Region: "us-east-1", Bucket: "telemetry", AccessKeyID: "key", SecretAccessKey: "the-secret"}
}

func TestAServerThatIsNotS3IsAnOutage(t *testing.T) {
	check := func(cause string, timeout time.Duration, fault servicetest.Fault) {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fault(w, r, nil) }))
			defer mock.Close()
			settings := mockSettings(mock.URL)
			settings.Timeout = timeout
			requireOutage(t, openS3(t, settings), cause)
		})
	}
	check("404 Not Found", 0, servicetest.Reply(http.StatusNotFound))
	check("502 Bad Gateway", 0, servicetest.Reply(http.StatusBadGateway))
	check("timeout", 50*time.Millisecond, servicetest.Hang)
}

func TestABodyThatStallsFails(t *testing.T) {
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "100")
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		_, _ = w.Write([]byte("a start"))
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer mock.Close()
	settings := mockSettings(mock.URL)
	settings.Timeout = 50 * time.Millisecond
	_, err := blob.Get(t.Context(), openS3(t, settings), "key")
	requireUnavailable(t, err)
	require.ErrorContains(t, err, "timeout")
}

func TestWrongS3SettingsAreNamed(t *testing.T) {
	check := func(want string, change func(*blob.S3Settings)) {
		t.Helper()
		settings := mockSettings("http://127.0.0.1:1")
		require.NoError(t, settings.Validate())
		change(&settings)
		err := settings.Validate()
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "the-secret")
	}
	check("starts with https://", func(s *blob.S3Settings) { s.Endpoint = "127.0.0.1:1" })
	check("must not hold credentials", func(s *blob.S3Settings) { s.Endpoint = "http://key:the-secret@127.0.0.1:1" })
	check("must have no path", func(s *blob.S3Settings) { s.Endpoint += "/telemetry" })
	check("bucket must not be empty", func(s *blob.S3Settings) { s.Bucket = "" })
	check("bucket must be a name", func(s *blob.S3Settings) { s.Bucket = "s3://telemetry" })
	check("between its slashes", func(s *blob.S3Settings) { s.Prefix = "a/../b" })
	check("set together", func(s *blob.S3Settings) { s.AccessKeyID = "" })
	check("have a unit", func(s *blob.S3Settings) { s.Timeout = 10 })
}
