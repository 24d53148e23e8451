package promapi_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/api/promapi"
	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/metrics"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
)

// faultyLake fails where a query first meets the catalog, or where it reads a file, which is inside Prometheus's engine.
type faultyLake struct {
	*laketest.Lake
	pinFails  func(context.Context) error
	readError error
}

func (l *faultyLake) Pin(ctx context.Context, id int64) (*lake.Snapshot, error) {
	if l.pinFails != nil {
		return nil, l.pinFails(ctx)
	}
	return l.Lake.Pin(ctx, id)
}

func (l *faultyLake) ReadFile(ctx context.Context, file catalog.File, with lake.ReadOptions, read func(*pages.File) error) error {
	if l.readError != nil {
		return l.readError
	}
	return l.Lake.ReadFile(ctx, file, with, read)
}

func (s *server) requireEveryRouteFails(code int, errorType, part string) {
	s.t.Helper()
	for _, call := range routesThatRead {
		got := s.get(call)
		require.Equal(s.t, code, got.Code, "%s: %s", call, got.Error)
		s.requireFailure(got, code, errorType, part)
	}
	require.Len(s.t, s.logs.TakeAll(), len(routesThatRead), "the operator hears of each")
}

func (s *server) requireEveryRouteAnswers() {
	s.t.Helper()
	for _, call := range routesThatRead {
		got := s.get(call)
		require.Equal(s.t, http.StatusOK, got.Code, "%s: %s", call, got.Error)
	}
}

func TestAnOutageIsUnavailable(t *testing.T) {
	t.Parallel()
	l := &faultyLake{Lake: shopLake(t)}
	s := serve(t, l, metrics.DefaultLimits)

	l.pinFails = func(context.Context) error { return errs.TryAgain.Errorf("the catalog is away") }
	s.requireEveryRouteFails(http.StatusServiceUnavailable, "unavailable", "the catalog is away")
	l.pinFails = nil

	l.readError = blob.ErrUnavailable
	s.requireEveryRouteFails(http.StatusServiceUnavailable, "unavailable", "the object store is unavailable")
	l.readError = errors.New("a fault with no kind")
	s.requireEveryRouteFails(http.StatusInternalServerError, "internal", "a fault with no kind")
	l.readError = nil
	s.requireEveryRouteAnswers()
}

func TestAnOutageIsUnavailableOnServices(t *testing.T) {
	t.Parallel()
	postgres := servicetest.StartPostgres(t)
	proxy := servicetest.NewProxy(t, servicetest.StartS3(t).Fresh())
	catalogURL := postgres.Fresh()
	openNode := func() *laketest.Lake {
		options := laketest.In(t.TempDir())
		options.Lake.CatalogURL = catalogURL
		options.Lake.Storage.S3 = proxy.Settings
		return laketest.Open(t, options)
	}
	openNode().Add(shopMetrics())
	s := serve(t, openNode(), metrics.DefaultLimits) // this node has no copy of the file

	proxy.Set(servicetest.Reply(http.StatusForbidden)) // unlike a 503, it is not retried
	s.requireEveryRouteFails(http.StatusServiceUnavailable, "unavailable", "the object store is unavailable")
	proxy.Set(nil)
	s.requireEveryRouteAnswers()

	postgres.Stop()
	s.requireEveryRouteFails(http.StatusServiceUnavailable, "unavailable", "")
	postgres.Start()
	s.requireEveryRouteAnswers()
}

func TestADamagedFileIsNamed(t *testing.T) {
	t.Parallel()
	l := shopLake(t)
	files, _ := l.Live(schema.Metrics.Table)
	require.Len(t, files, 1)
	require.NoError(t, os.Truncate(l.Store().Root()+files[0].Key, 100))
	serve(t, l, metrics.DefaultLimits).requireEveryRouteFails(http.StatusInternalServerError, "internal", files[0].Key)
}

func TestAQueryPastALimitCannotBeExecuted(t *testing.T) {
	t.Parallel()
	s := serve(t, shopLake(t), metrics.Limits{Series: 1, Memory: 64 * bytesize.KiB})
	for call, part := range map[string]string{
		"query?query=queue_depth&time=1000":            "more than 1 series",
		"series?match[]=queue_depth":                   "more than 1 series",
		"query_range?query=1&start=1&end=10000&step=1": "limit on PromQL memory: it needs more than 64 KiB",
		"query?query=queue_depth[1y:1ms]":              "limit on subquery steps",
	} {
		s.requireFailure(s.call(call), http.StatusUnprocessableEntity, "execution", part)
	}
	require.Empty(t, s.logs.All())
}

func TestDeadlinesAndClientsThatLeave(t *testing.T) {
	t.Parallel()
	l := &faultyLake{Lake: laketest.New(t)}
	l.pinFails = func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}
	s := serve(t, l, metrics.DefaultLimits)
	s.requireFailure(s.get("query?query=up&timeout=5ms"), http.StatusServiceUnavailable, "timeout", "timed out after 5ms")

	left, leave := context.WithCancel(t.Context())
	leave()
	s.requireFailure(s.do(httptest.NewRequestWithContext(left, http.MethodGet, promapi.Prefix+"labels", nil)), 499, "canceled", "canceled")

	s.Timeout = 10 * time.Millisecond
	s.requireFailure(s.get("labels"), http.StatusServiceUnavailable, "timeout", "timed out after 10ms")
	s.requireFailure(s.get("labels?timeout=1h"), http.StatusServiceUnavailable, "timeout", "timed out after 10ms")
	require.Empty(t, s.logs.All())
}
