package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/danielgtaylor/huma/v2/negotiation"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/otlp/otlpsend"
	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// SQLRequest is a query.
type SQLRequest struct {
	SQL         string `json:"sql" doc:"One SELECT over spans, logs and metrics"`
	Snapshot    *int64 `json:"snapshot,omitempty" minimum:"0" nullable:"true" doc:"The snapshot to read; the newest if absent"`
	Format      string `json:"format,omitempty" enum:"json,csv,parquet" doc:"If absent, the Accept header decides, and then json"`
	MaxRows     int64  `json:"max_rows,omitempty" minimum:"1" doc:"Lowers the server's row cap"`
	Spreadsheet bool   `json:"spreadsheet,omitempty" doc:"In CSV, put an apostrophe before text that a spreadsheet would run as a formula"`
}

// SQLSummary is all of a JSON result but its rows.
type SQLSummary struct {
	Columns   []duckdb.Column `json:"columns"`
	Snapshot  int64           `json:"snapshot"`
	Truncated bool            `json:"truncated" doc:"The query had more rows than the cap"`
	Stats     SQLStats        `json:"stats"`
}

// SQLStats says what a query cost.
type SQLStats struct {
	session.Stats
	ElapsedMillis float64 `json:"elapsed_ms"`
}

// SQLResponse is a JSON result.
type SQLResponse struct {
	SQLSummary
	Rows [][]json.RawMessage `json:"rows"`
}

// Every format has these headers, since only JSON has room for them in its body.
const (
	SnapshotHeader  = "Tarn-Snapshot"
	TruncatedHeader = "Tarn-Truncated"
)

const (
	jsonType    = "application/json"
	csvType     = "text/csv"
	parquetType = "application/vnd.apache.parquet"
)

type sqlInput struct {
	Accept string `header:"Accept" hidden:"true"`
	Body   SQLRequest
}

func (s *server) registerSQL() {
	result := s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[SQLResponse](), true, "")
	register(s, access.View, huma.Operation{
		OperationID: "runSQL", Method: http.MethodPost, Path: "/api/v1/sql", Summary: "Run one SELECT",
		Errors: []int{http.StatusBadRequest, http.StatusConflict, http.StatusGatewayTimeout},
		Responses: map[string]*huma.Response{"200": {Description: "The result", Content: map[string]*huma.MediaType{
			jsonType: {Schema: result}, csvType: {}, parquetType: {},
		}}},
	}, s.runSQL)
}

func (s *server) runSQL(ctx context.Context, in *sqlInput) (*huma.StreamResponse, error) {
	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	format, contentType := chooseFormat(in)
	query := session.Query{
		Tenant: access.TenantOf(ctx), SQL: in.Body.SQL, Snapshot: lake.Newest,
		MaxRows: min(cmp.Or(in.Body.MaxRows, s.MaxRows), s.MaxRows), Format: format, Reports: s.Tasks.Reports(ctx),
	}
	if in.Body.Snapshot != nil {
		query.Snapshot = *in.Body.Snapshot
	}
	epoch, err := s.Lake.Epoch(ctx)
	if err != nil {
		cancel()
		return nil, err
	}
	result, err := s.Engine.Run(ctx, query)
	if err != nil {
		cancel()
		return nil, err
	}
	return &huma.StreamResponse{Body: func(reply huma.Context) {
		defer cancel()
		defer result.Close()
		_, w := humago.Unwrap(reply)
		// A client that stops reading must not keep its worker.
		control := http.NewResponseController(w)
		_ = control.SetWriteDeadline(started.Add(s.Timeout))
		w.Header().Set("Content-Type", contentType)
		w.Header().Set(SnapshotHeader, strconv.FormatInt(result.Snapshot, 10))
		w.Header().Set(otlpsend.LakeHeader, otlpsend.LakeName(query.Tenant, epoch))
		w.Header().Set(TruncatedHeader, strconv.FormatBool(result.Truncated))
		if format == duckdb.JSON {
			err = writeJSONResult(ctx, w, result, time.Since(started))
		} else {
			err = result.WriteRows(ctx, w)
		}
		if err != nil {
			s.Logger.Warn("A query's result was cut short.", zap.String("tenant", query.Tenant), zap.Error(err))
			panic(http.ErrAbortHandler) // only a broken connection tells the client that rows are missing
		}
		_ = control.SetWriteDeadline(time.Time{})
	}}, nil
}

func chooseFormat(in *sqlInput) (format duckdb.Format, contentType string) {
	named := map[string]string{"json": jsonType, "csv": csvType, "parquet": parquetType}
	switch cmp.Or(named[in.Body.Format], negotiation.SelectQValueFast(in.Accept, []string{jsonType, csvType, parquetType})) {
	case parquetType:
		return duckdb.Parquet, parquetType
	case csvType:
		format = duckdb.CSV
		if in.Body.Spreadsheet {
			format = duckdb.SpreadsheetCSV
		}
		return format, csvType + "; charset=utf-8"
	default:
		return duckdb.JSON, jsonType
	}
}

func writeJSONResult(ctx context.Context, w io.Writer, result *session.Result, elapsed time.Duration) error {
	summary, err := json.Marshal(SQLSummary{
		result.Columns, result.Snapshot, result.Truncated, SQLStats{result.Stats, float64(elapsed.Microseconds()) / 1000},
	})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "%s,\"rows\":", summary[:len(summary)-1]); err != nil {
		return err
	}
	if err := result.WriteRows(ctx, w); err != nil {
		return err
	}
	_, err = io.WriteString(w, "}\n")
	return err
}
