package migrate_test

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/ops/migrate"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// stored is what fill adds: two files, of which "first" is the older, and an inlined slice.
var stored = map[string]int{"first": 30, "second": 40, "inlined": 2}

func fill(l *laketest.Lake) *laketest.Lake {
	for i, name := range []string{"first", "second", "inlined"} {
		l.Add(telemetrytest.NamedLogs(name, stored[name], telemetrytest.Epoch.AddDate(0, 0, i)))
	}
	return l
}

func addControl(t *testing.T, l *laketest.Lake) {
	control, err := store.Open(t.Context(), l.Directory().Control())
	require.NoError(t, err)
	defer control.Close()
	require.NoError(t, control.Change(t.Context(), func(tx store.Tx) error { return tx.Audit(t.Context(), "main", "test.action", "kept") }))
}

func requireRefused(t *testing.T, from *laketest.Lake, to migrate.Target, kind errs.Kind, reason string) {
	t.Helper()
	_, err := migrate.Run(t.Context(), from.Lake, to)
	require.ErrorContains(t, err, reason)
	require.Equal(t, kind.String(), errs.KindOf(err).String())
}

func TestATargetWithoutItsDatabasesIsRefused(t *testing.T) {
	from := laketest.New(t)
	to := migrate.Target{Lake: lake.Options{Directory: t.TempDir()}}
	requireRefused(t, from, to, errs.BadInput, "the lake extension's catalog")
	addControl(t, from)
	to.Lake.CatalogURL = "postgres://127.0.0.1:" + servicetest.FreePort()
	requireRefused(t, from, to, errs.BadInput, "the control extension's database")
}

// target is an empty database and an empty prefix.
type target struct {
	migrate.Target
	t *testing.T
}

func (to target) run(from *laketest.Lake) migrate.Summary {
	to.t.Helper()
	summary, err := migrate.Run(to.t.Context(), from.Lake, to.Target)
	require.NoError(to.t, err)
	return summary
}

// node opens the target as a new node would.
func (to target) node() (*laketest.Lake, error) {
	options := laketest.In(to.t.TempDir())
	options.Lake.CatalogURL = to.Lake.CatalogURL
	options.Lake.Storage = to.Lake.Storage
	return laketest.TryOpen(to.t, options)
}

func (to target) requireHolds(want map[string]int) *laketest.Lake {
	to.t.Helper()
	node, err := to.node()
	require.NoError(to.t, err)
	require.Equal(to.t, want, laketest.CountByService(node.Read(schema.Logs.Table)))
	return node
}

func (to target) bucket() blob.Store {
	bucket, err := blob.OpenS3(to.Lake.Storage.S3, nil)
	require.NoError(to.t, err)
	to.t.Cleanup(bucket.Close)
	return bucket
}

// keys lists the objects whose keys have some text.
func (to target) keys(text string) (keys []string) {
	for object, err := range to.bucket().List(to.t.Context()) {
		require.NoError(to.t, err)
		if strings.Contains(object.Key, text) {
			keys = append(keys, object.Key)
		}
	}
	return keys
}

func TestMigrationOnServices(t *testing.T) {
	postgres, s3 := servicetest.StartPostgres(t), servicetest.StartS3(t)
	for name, check := range map[string]func(*testing.T, target){
		"everything is copied, once":               checkCopy,
		"an interrupted run is taken up":           checkResume,
		"a run after the source changed is exact":  checkResumeAfterChange,
		"a target that is in use is left alone":    checkOccupied,
		"a damaged source leaves no usable target": checkDamagedSource,
		"a copy that is faulty is reported":        checkVerification,
	} {
		t.Run(name, func(t *testing.T) {
			url := postgres.Fresh()
			options := lake.Options{Directory: t.TempDir(), CatalogURL: url, Storage: lake.Storage{S3: s3.Fresh()}}
			check(t, target{migrate.Target{Lake: options, ControlURL: url, Progress: func(string) {}}, t})
		})
	}
}

func checkCopy(t *testing.T, to target) {
	from := fill(laketest.New(t))
	addControl(t, from)
	newest := from.Newest()

	summary := to.run(from)
	require.EqualValues(t, 72, summary.Rows)
	require.EqualValues(t, 2, summary.FilesCopied)
	require.Empty(t, to.keys("migrating-"))
	require.Equal(t, newest, from.Newest())
	require.Equal(t, stored, laketest.CountByService(from.Read(schema.Logs.Table)))
	var kept int
	require.NoError(t, servicetest.Connect(t, to.ControlURL).QueryRow("SELECT count(*) FROM tarn_control.audit WHERE target = 'kept'").Scan(&kept))
	require.Equal(t, 1, kept)

	again := to.run(from)
	require.Zero(t, again.FilesCopied)
	require.Equal(t, summary.Rows, again.Rows)

	node := to.requireHolds(stored)
	identity := func(l *laketest.Lake) (id, epoch string) {
		id, err := l.LakeID(t.Context())
		require.NoError(t, err)
		epoch, err = l.Epoch(t.Context())
		require.NoError(t, err)
		return id, epoch
	}
	oldID, oldEpoch := identity(from)
	newID, newEpoch := identity(node)
	require.Equal(t, oldID, newID)
	require.NotEqual(t, oldEpoch, newEpoch, "rollups start afresh")
	requireRefused(t, node, to.Target, errs.BadInput, "in PostgreSQL already")

	from.Add(telemetrytest.NamedLogs("later", 1, telemetrytest.Epoch))
	requireRefused(t, from, to.Target, errs.Conflict, "not a copy of this lake as it is now")
}

// interrupt runs a migration in which the bucket takes the older file and refuses the other.
func interrupt(t *testing.T, from *laketest.Lake, to target) {
	files, _ := from.Live(schema.Logs.Table)
	proxy := servicetest.NewProxy(t, to.Lake.Storage.S3)
	firstStored := make(chan struct{})
	var attempts atomic.Int64
	proxy.Set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, files[1].Key) {
			select {
			case <-firstStored:
			case <-r.Context().Done():
			}
			servicetest.Reply(http.StatusForbidden)(w, r, server)
			return
		}
		server.ServeHTTP(w, r)
		if strings.HasSuffix(r.URL.Path, files[0].Key) && attempts.Add(1) == 1 {
			close(firstStored)
		}
	})
	through := to.Target
	through.Lake.Storage.S3 = proxy.Settings
	requireRefused(t, from, through, errs.TryAgain, "403")
	require.Equal(t, []string{files[0].Key}, to.keys(".parquet"))
	_, err := to.node()
	require.ErrorContains(t, err, "is missing or empty", "no node starts on half a copy")
}

func checkResume(t *testing.T, to target) {
	from := fill(laketest.New(t))
	interrupt(t, from, to)
	require.EqualValues(t, 1, to.run(from).FilesCopied)
	to.requireHolds(stored)
}

func checkResumeAfterChange(t *testing.T, to target) {
	from := fill(laketest.New(t))
	interrupt(t, from, to)
	files, _ := from.Live(schema.Logs.Table)
	_, err := retention.Policy{MaxAge: 1}.Step(t.Context(), from.Lake, telemetrytest.Epoch.AddDate(900, 0, 0), &retention.Removed{})
	require.NoError(t, err)
	from.Add(telemetrytest.NamedLogs("later", 30, telemetrytest.Epoch))

	to.run(from)
	to.requireHolds(map[string]int{"later": 30})
	require.Empty(t, to.keys(files[0].Key), "what only the first attempt needed is gone")
}

func checkOccupied(t *testing.T, to target) {
	from := fill(laketest.New(t))
	require.NoError(t, blob.Put(t.Context(), to.bucket(), "photo.jpg", []byte("content")))
	requireRefused(t, from, to.Target, errs.Conflict, "holds other objects")
	require.Equal(t, []string{"photo.jpg"}, to.keys(""))
	require.NoError(t, to.bucket().Delete(t.Context(), "photo.jpg"))

	_, err := servicetest.Connect(t, to.Lake.CatalogURL).Exec("CREATE TABLE ducklake_metadata (key text)")
	require.NoError(t, err)
	requireRefused(t, from, to.Target, errs.Conflict, "not a copy of this lake")
	require.Empty(t, to.keys(""))
}

func checkDamagedSource(t *testing.T, to target) {
	from := fill(laketest.New(t))
	damaged := laketest.OnDisk(t, from.Directory().Parquet(), ".parquet")[0]
	laketest.FlipByte(t, damaged)
	requireRefused(t, from, to.Target, errs.Damaged, damaged)
	_, err := to.node()
	require.ErrorContains(t, err, "is missing or empty")

	laketest.FlipByte(t, damaged) // back again
	to.run(from)
	to.requireHolds(stored)
}

func checkVerification(t *testing.T, to target) {
	from := fill(laketest.New(t))
	to.run(from)
	files, _ := from.Live(schema.Logs.Table)
	content, err := os.ReadFile(from.Store().Root() + files[0].Key)
	require.NoError(t, err)
	content[len(content)/2]++
	require.NoError(t, blob.Put(t.Context(), to.bucket(), files[0].Key, content))
	requireRefused(t, from, to.Target, errs.Damaged, "the copy is faulty")
}
