package httpapi

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tarnhq/tarn/internal/api/apiclient"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/ops/repair"
)

// failing is an API with no lake, in which Verify and the control extension fail with an error.
func failing(err error, login bool) (http.Handler, *observer.ObservedLogs) {
	core, logged := observer.New(zap.ErrorLevel)
	return New(Options{Logger: zap.New(core), Timeout: time.Minute, Login: login, Parts: Parts{
		Control:  func() (Control, error) { return Control{}, err },
		Operator: Operator{Verify: func(context.Context) (repair.Verification, error) { return repair.Verification{}, err }},
	}}), logged
}

func send(api http.Handler, method, path, body string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	api.ServeHTTP(reply, httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body)))
	return reply
}

func TestEveryKindHasAStatusThatTheClientReadsBack(t *testing.T) {
	for _, kind := range errs.Kinds() {
		t.Run(kind.String(), func(t *testing.T) {
			require.GreaterOrEqual(t, statuses[kind], http.StatusBadRequest)
			api, logged := failing(kind.Errorf("the reason"), false)
			server := httptest.NewServer(api)
			defer server.Close()

			err := apiclient.Client{Endpoint: server.URL}.Call(t.Context(), VerifyPath, nil, nil)
			require.ErrorContains(t, err, "the reason")
			answer, isProblem := errors.AsType[*apiclient.Problem](err)
			require.True(t, isProblem)
			require.Equal(t, statuses[kind], answer.Status)
			if kind == errs.Internal || kind == errs.Damaged {
				require.Equal(t, errs.Internal, errs.KindOf(err))
				require.Equal(t, 1, logged.Len(), "the operator must be told")
			} else {
				require.Equal(t, kind, errs.KindOf(err))
				require.Zero(t, logged.Len())
			}
		})
	}
}

func TestAnOutageWhileIdentifyingTheCallerIsA503OnEveryRoute(t *testing.T) {
	api, _ := failing(errs.TryAgain.Errorf("the database is down"), true)
	routes := Routes()
	require.Contains(t, routes, "GET "+TailPath)
	require.Contains(t, routes, "POST /api/v1/login")
	for route := range routes {
		method, path, _ := strings.Cut(route, " ")
		reply := send(api, method, path, "")
		require.Equal(t, http.StatusServiceUnavailable, reply.Code, route)
		require.Contains(t, reply.Body.String(), "the database is down", route)
	}
}

func TestRetryAfterIsSentByHandlersAndByTheGuard(t *testing.T) {
	for _, failsInGuard := range []bool{false, true} {
		api, _ := failing(&errs.Error{Kind: errs.TryAgain, Cause: errors.New("wait"), RetryAfter: 1500 * time.Millisecond}, failsInGuard)
		reply := send(api, http.MethodPost, VerifyPath, "")
		require.Equal(t, "2", reply.Header().Get("Retry-After"))
		require.Equal(t, "application/problem+json", reply.Header().Get("Content-Type"))
		require.JSONEq(t, `{"title": "Service Unavailable", "status": 503, "detail": "wait"}`, reply.Body.String())
	}
}

func TestValidationIsA400ThatNamesTheParameterAndOmitsItsValue(t *testing.T) {
	api, _ := failing(errs.Conflict.Errorf("there is no control extension"), false)
	reply := send(api, http.MethodPost, BackupPath, `{"directory": 7}`)
	require.Equal(t, http.StatusBadRequest, reply.Code)
	require.JSONEq(t, `{"title": "Bad Request", "status": 400, "detail": "body.directory: expected string",
		"errors": [{"message": "expected string", "location": "body.directory"}]}`, reply.Body.String())

	others := huma.NewErrorWithContext(nil, http.StatusUnprocessableEntity, "validation failed")
	require.Equal(t, http.StatusUnprocessableEntity, others.GetStatus(), "another API in the same collector keeps Huma's ways")
}
