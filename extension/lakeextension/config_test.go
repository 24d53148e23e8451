package lakeextension

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
)

func TestReadmeAndMetadata(t *testing.T) {
	componenttest.CheckReadme(t, NewFactory())
	componenttest.CheckMetadata(t, NewFactory())
}

func TestDefaultsKeepEverythingInTheDirectory(t *testing.T) {
	config := componenttest.LoadConfig(t, NewFactory(), "lake").(*Config)
	require.Equal(t, lake.Storage{}, config.Storage())
	require.GreaterOrEqual(t, config.engineOptions().MemoryBytes, int64(minMemory))
	require.Positive(t, config.engineOptions().Threads)
}

func TestEverySetting(t *testing.T) {
	config := componenttest.LoadConfig(t, NewFactory(), "lake/shared").(*Config)
	bucket := S3Config{
		Endpoint: "https://s3.test", Region: "eu-west-1", Bucket: "telemetry", Prefix: "tarn", PathStyle: new(true),
		AccessKeyID: "id", SecretAccessKey: "secret", SessionToken: "token", Timeout: 3 * time.Second,
	}
	require.Equal(t, &Config{
		Directory: "/var/lib/tarn", Catalog: "postgres://tarn@db.test/tarn", Lease: 5 * time.Second,
		MemoryLimit: 2 * bytesize.GiB, SpillLimit: bytesize.GiB, Threads: 3, Readers: 8, SalvageWAL: true,
		Intake: IntakeConfig{MaxBytes: 512 * bytesize.MiB, Timeout: 10 * time.Second},
		S3:     &bucket, Cache: CacheConfig{MaxBytes: 20 * bytesize.GiB},
	}, config)
	require.Equal(t, lake.Storage{S3: bucket, CacheBytes: 20 << 30}, config.Storage())
	require.Equal(t, session.Options{MemoryBytes: 2 << 30, SpillBytes: 1 << 30, Threads: 3, Readers: 8, WorkerBytes: (2560 + 32) << 20}, config.engineOptions())
}

func TestInvalidConfigs(t *testing.T) {
	componenttest.CheckInvalidConfigs(t, NewFactory(), map[string]string{
		"unknown_key":                 "invalid keys: dir",
		"empty_directory":             "directory must not be empty",
		"memory_without_unit":         "give it a unit, as in 2GiB",
		"memory_not_a_size":           "memory_limit",
		"negative_spill":              "spill_limit",
		"negative_threads":            "threads must not be negative",
		"no_readers":                  "readers must be at least 1",
		"intake_bytes_without_unit":   "intake.max_bytes is",
		"intake_timeout_without_unit": "intake.timeout is 30ns",
		"lease_without_unit":          "lease is 15ns",
		"catalog_without_s3":          "needs s3",
		"catalog_not_postgres":        "not a PostgreSQL connection string",
		"s3_without_bucket":           "bucket must not be empty",
		"s3_half_a_key":               "must be set together",
		"cache_without_unit":          "give it a unit, as in 10GiB",
	})
}
