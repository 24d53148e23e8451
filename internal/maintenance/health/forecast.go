package health

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// forecastAge is how long a status goes by the last outlook. That lists every file, which is too much for each scrape.
const forecastAge = time.Minute

// forecast is what the last outlook said of the limit. mu is held while one is made, so that callers share it.
type forecast struct {
	mu     sync.Mutex
	made   time.Time
	fullAt *time.Time
}

// Outlook says what retention will remove next, and where the lake's size will level off. Any node can answer.
func (m *Monitor) Outlook(ctx context.Context) (Outlook, error) {
	status, _, err := m.measure(ctx)
	if err != nil {
		return Outlook{}, err
	}
	m.forecast.mu.Lock()
	defer m.forecast.mu.Unlock()
	return m.renewForecast(ctx, status)
}

func (m *Monitor) fullAt(ctx context.Context, status Status) *time.Time {
	m.forecast.mu.Lock()
	defer m.forecast.mu.Unlock()
	if status.Time.Sub(m.forecast.made) >= forecastAge {
		_, _ = m.renewForecast(ctx, status) // a table that cannot be listed must not hide the rest of the status
	}
	return m.forecast.fullAt
}

// renewForecast needs forecast.mu. After a failure the last forecast stands.
func (m *Monitor) renewForecast(ctx context.Context, status Status) (Outlook, error) {
	m.forecast.made = status.Time
	policy, waitsUntil, err := m.Retention(ctx)
	if err != nil {
		return Outlook{}, err
	}
	tables, err := m.Lake.AllParts(ctx, catalog.AllTime.To)
	if err != nil {
		return Outlook{}, err
	}
	outlook := NewOutlook(status, tables, policy, waitsUntil)
	m.forecast.fullAt = outlook.fullAt()
	return outlook, nil
}

// fullAt is nil unless a limit ends the growth.
func (o *Outlook) fullAt() *time.Time {
	if o.Trend != "fills_disk" && o.Trend != "max_bytes" {
		return nil
	}
	return cmp.Or(o.LevelAt, new(o.Time))
}
