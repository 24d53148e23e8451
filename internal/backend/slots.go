package backend

import (
	"fmt"
	"sync/atomic"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/accounts"
	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/control/sso"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/monitor/dashboard"
)

// Slot holds what one optional extension adds to a lake.
type Slot[T any] struct {
	extension string
	value     atomic.Pointer[T]
}

// Fill is called once, when the extension starts.
func (s *Slot[T]) Fill(value *T) error {
	if !s.value.CompareAndSwap(nil, value) {
		return fmt.Errorf("a lake can have only one %s extension", s.extension)
	}
	return nil
}

// Get returns a refusal if the configuration lacks the extension.
func (s *Slot[T]) Get() (*T, error) {
	if value := s.value.Load(); value != nil {
		return value, nil
	}
	return nil, errs.Conflict.Errorf("this needs the %s extension; define it under extensions, and list it in service::extensions", s.extension)
}

// Control is what the control extension adds.
type Control struct {
	Store    *store.Store
	Accounts *accounts.Service
	// Documents is where other extensions register their kinds.
	Documents  *documents.Store
	Dashboards *documents.Collection[dashboard.Dashboard]
	// SSO is nil unless a provider is configured.
	SSO *sso.Provider
}

// Site is what the query extension adds.
type Site struct {
	// URL is where people reach the UI, with no slash at its end.
	URL   string
	Login bool
}

// Publish notes a query extension's site. Of several, the one with login counts.
func (b *Backend) Publish(site Site) {
	if !b.Site().Login {
		b.site.Store(&site)
	}
}

// Site is empty if there is no query extension. It is settled before the pipelines start.
func (b *Backend) Site() Site {
	if site := b.site.Load(); site != nil {
		return *site
	}
	return Site{}
}
