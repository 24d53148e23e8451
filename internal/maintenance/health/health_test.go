package health

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/storage/catalog"
)

func TestProjection(t *testing.T) {
	now := time.Date(2026, 3, 9, 12, 0, 0, 0, time.UTC)
	sample := func(hoursAgo float64, tenant string, bytes int64) catalog.StorageSample {
		return catalog.StorageSample{Time: now.Add(-time.Duration(hoursAgo * float64(time.Hour))), Tenant: tenant, Bytes: bytes}
	}
	project := func(maxBytes int64, samples ...catalog.StorageSample) Status {
		s := Status{Time: now, LiveBytes: 1000, FreeBytes: 2100, Work: Work{MinFreeBytes: 100, MaxBytes: maxBytes}}
		s.project(samples)
		return s
	}
	growing := []catalog.StorageSample{sample(30, "main", 0), sample(12, "main", 500), sample(12, "team", 300), sample(1, "main", 900)}
	s := project(0, growing...)
	require.Equal(t, []any{400.0, "disk"}, []any{*s.GrowthBytesPerDay, s.Limit})
	s = project(1400, growing...)
	require.Equal(t, "max_bytes", s.Limit)

	s = Status{Time: now, LiveBytes: 1000, Remote: true}
	s.project(growing)
	require.Equal(t, "none", s.Limit, "a bucket does not fill the disk")

	require.Nil(t, project(0, sample(0.5, "main", 0)).GrowthBytesPerDay, "a first import is no trend")
}
