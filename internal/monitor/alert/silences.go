package alert

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/base/timeparse"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/monitor/notify"
)

const (
	// maxSilences bounds those of a tenant that have not ended, and apart from them those that have.
	maxSilences      = 500
	maxSilenceLength = 366 * 24 * time.Hour
	endedRetention   = 7 * 24 * time.Hour
)

// Silence keeps the alerts that it matches from being sent.
type Silence struct {
	ID        string          `json:"id"`
	Matchers  notify.Matchers `json:"matchers"`
	Comment   string          `json:"comment"`
	Starts    time.Time       `json:"starts"`
	Ends      time.Time       `json:"ends"`
	CreatedBy string          `json:"created_by"`
	Server    bool            `json:"server" doc:"It also covers alerts about the whole server, because an administrator of all tenants made it"`
}

// NewSilence asks for one.
type NewSilence struct {
	Matchers notify.Matchers `json:"matchers" minItems:"1" nullable:"false"`
	Comment  string          `json:"comment,omitempty" maxLength:"1000"`
	Starts   string          `json:"starts,omitempty" doc:"RFC 3339, or as in now+1h. By default now"`
	Ends     string          `json:"ends" doc:"As in now+2h"`
}

const selectSilences = "SELECT id, matchers, comment, starts, ends, created_by, server FROM alert_silence WHERE tenant = $1"

func (s *Silence) targets() []any {
	return []any{&s.ID, store.JSON{Of: &s.Matchers}, &s.Comment, store.Micros{Time: &s.Starts}, store.Micros{Time: &s.Ends}, &s.CreatedBy, &s.Server}
}

func asNumber(flag bool) int64 {
	if flag {
		return 1
	}
	return 0
}

func silencesEndingAfter(ctx context.Context, db store.Querier, tenant string, at time.Time) ([]Silence, error) {
	return store.Collect(ctx, db, (*Silence).targets, selectSilences+" AND ends > $2 ORDER BY ends DESC, id", tenant, store.At(at))
}

// Silences lists the tenant's, with those that ended lately.
func (s *Service) Silences(ctx context.Context) ([]Silence, error) {
	return silencesEndingAfter(ctx, s.db, access.TenantOf(ctx), time.Now().Add(-endedRetention))
}

func (n NewSilence) check(now time.Time) (s Silence, err error) {
	s = Silence{ID: store.NewID(), Matchers: n.Matchers, Comment: printable.String(n.Comment)}
	if err := n.Matchers.Check("matchers"); err != nil {
		return s, err
	}
	if s.Starts, err = timeparse.ParseMoment(cmp.Or(n.Starts, "now"), now); err != nil {
		return s, errs.BadInput.Errorf("starts: %v", err)
	}
	if s.Ends, err = timeparse.ParseMoment(n.Ends, now); err != nil {
		return s, errs.BadInput.Errorf("ends: %v", err)
	}
	if s.Starts.Before(now) {
		s.Starts = now
	}
	s.Starts = s.Starts.UTC()
	s.Ends = s.Ends.UTC()
	switch {
	case n.Matchers.Compile()(nil):
		return s, errs.BadInput.Errorf("matchers: they would match an alert with no labels, which is seldom meant; to silence everything, match alertname =~ .+")
	case !s.Ends.After(s.Starts):
		return s, errs.BadInput.Errorf("ends: %s must be after the start, and in the future", s.Ends.Format(time.RFC3339))
	case s.Ends.Sub(now) > maxSilenceLength:
		return s, errs.BadInput.Errorf("ends: %s is more than a year away; disable the rule instead", s.Ends.Format(time.RFC3339))
	}
	return s, nil
}

// AddSilence makes one in the caller's tenant.
func (s *Service) AddSilence(ctx context.Context, request NewSilence) (Silence, error) {
	caller := access.From(ctx)
	now := time.Now().Truncate(time.Microsecond)
	silence, err := request.check(now)
	if err != nil {
		return silence, err
	}
	silence.CreatedBy = caller.Name
	silence.Server = caller.May(access.AdministerAll)
	return silence, s.db.Change(ctx, func(tx store.Tx) error {
		open, err := silencesEndingAfter(ctx, tx, caller.Tenant, now)
		if err != nil {
			return err
		}
		if len(open) >= maxSilences {
			return errs.Conflict.Errorf("the tenant has %d silences that have not ended, which is the limit", len(open))
		}
		if _, err := tx.Do(ctx, `DELETE FROM alert_silence WHERE tenant = $1 AND ends <= $2 AND (ends < $3 OR id NOT IN (
			SELECT id FROM alert_silence WHERE tenant = $1 AND ends <= $2 ORDER BY ends DESC LIMIT $4))`,
			caller.Tenant, store.At(now), store.At(now.Add(-endedRetention)), maxSilences); err != nil {
			return err
		}
		if _, err := tx.Do(ctx, "INSERT INTO alert_silence VALUES ($1, $2, $3, $4, $5, $6, $7, $8)", silence.ID, caller.Tenant, asNumber(silence.Server),
			store.JSON{Of: silence.Matchers}, silence.Comment, store.At(silence.Starts), store.At(silence.Ends), silence.CreatedBy); err != nil {
			return err
		}
		return tx.Audit(ctx, caller.Tenant, "silence.create", silence.String())
	})
}

func (s Silence) String() string {
	terms := make([]string, len(s.Matchers))
	for i, m := range s.Matchers {
		terms[i] = m.Label + cmp.Or(m.Op, "=") + m.Value
	}
	return printable.Excerpt(strings.Join(terms, " "), maxLabelBytes)
}

// EndSilence ends one now. The alerts that it held back are then sent.
func (s *Service) EndSilence(ctx context.Context, id string) error {
	tenant := access.TenantOf(ctx)
	now := time.Now()
	defer s.Wake()
	return s.db.Change(ctx, func(tx store.Tx) error {
		silence, found, err := store.First(ctx, tx, (*Silence).targets, selectSilences+" AND id = $2", tenant, id)
		switch {
		case err != nil:
			return err
		case !found:
			return errs.NotFound.Errorf("there is no silence %q", id)
		case !silence.Ends.After(now):
			return nil
		case silence.Server && !access.From(ctx).May(access.AdministerAll):
			return errs.Forbidden.Errorf("this silence also covers alerts about the whole server, so ending it needs the role admin in all tenants")
		}
		starts := slices.MinFunc([]time.Time{silence.Starts, now}, time.Time.Compare)
		if _, err := tx.Do(ctx, "UPDATE alert_silence SET starts = $2, ends = $3 WHERE id = $1", id, store.At(starts), store.At(now)); err != nil {
			return err
		}
		return tx.Audit(ctx, tenant, "silence.end", silence.String())
	})
}
