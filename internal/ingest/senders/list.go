package senders

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// SenderList is what one caller may know of a registry.
type SenderList struct {
	Since     time.Time  `json:"since" doc:"When this node began to count"`
	Senders   []Sender   `json:"senders" doc:"By service, with those that have none first"`
	Forgotten int64      `json:"forgotten" doc:"Senders that were dropped from the list to make room"`
	Listeners []Listener `json:"listeners"`
}

// Sender is a service of a tenant on one protocol, or an address where the service is not known.
type Sender struct {
	Tenant    string    `json:"tenant" doc:"Empty if it is not known, as with a bad token"`
	Service   string    `json:"service" doc:"Empty if it is not known, as for a request that was not decoded"`
	Protocol  string    `json:"protocol"`
	Address   string    `json:"address" doc:"The latest"`
	UserAgent string    `json:"user_agent" doc:"The latest"`
	LastHeard time.Time `json:"last_heard"`
	Stored    Stored    `json:"stored"`
	Repeats   int64     `json:"repeats" doc:"Requests that were acknowledged, and not stored again"`
	// Problems has the latest first.
	Problems []SenderProblem `json:"problems"`
}

// Stored counts records.
type Stored struct {
	Spans  int64 `json:"spans"`
	Logs   int64 `json:"logs"`
	Points int64 `json:"points"`
}

func (s *Stored) add(table *schema.Table, records int) {
	switch table {
	case schema.Spans.Table:
		s.Spans += int64(records)
	case schema.Logs.Table:
		s.Logs += int64(records)
	default:
		s.Points += int64(records)
	}
}

// SenderProblem is all of a sender's problems of one kind, with the particulars of the latest.
type SenderProblem struct {
	Kind      Kind      `json:"kind"`
	Effect    Effect    `json:"effect" enum:"refused,warning,repaired"`
	Title     string    `json:"title"`
	Advice    string    `json:"advice" doc:"What to do, with code between backticks"`
	Requests  int64     `json:"requests"`
	Records   int64     `json:"records" doc:"Those refused or repaired, where they could be counted"`
	LastSeen  time.Time `json:"last_seen"`
	Detail    string    `json:"detail" doc:"May quote the sender"`
	Address   string    `json:"address"`
	UserAgent string    `json:"user_agent"`
}

// List gives a tenant's senders. Those that have no tenant may be anyone's, so they are for a caller who may see every tenant.
func (r *Registry) List(tenant string, withStrangers bool) SenderList {
	list := SenderList{Since: r.since, Senders: []Sender{}, Listeners: []Listener{}}
	r.mu.Lock()
	if tenant != "" {
		r.listLocked(&list, tenant)
	}
	if withStrangers {
		r.listLocked(&list, "")
	}
	for _, listener := range r.listeners {
		list.Listeners = append(list.Listeners, *listener)
	}
	r.mu.Unlock()

	for i := range list.Senders {
		list.Senders[i].tidy()
	}
	slices.SortFunc(list.Senders, func(a, b Sender) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.Address, b.Address))
	})
	return list
}

func (r *Registry) listLocked(list *SenderList, tenantName string) {
	t := r.tenants[tenantName]
	if t == nil {
		return
	}
	list.Forgotten += t.forgotten
	for _, s := range append(t.regulars.Values(), t.newcomers.Values()...) {
		listed := Sender{Tenant: tenantName, Service: s.service, Protocol: s.protocol, LastHeard: s.lastHeard, Stored: s.stored, Repeats: s.repeats}
		listed.Address, listed.UserAgent = s.last.texts()
		listed.Problems = make([]SenderProblem, len(s.problems))
		for i := range s.problems {
			listed.Problems[i] = s.problems[i].listed()
		}
		list.Senders = append(list.Senders, listed)
	}
}

func (p *peer) texts() (address, userAgent string) {
	if p.address.IsValid() {
		address = p.address.String()
	}
	return address, string(p.userAgent)
}

func (p *problem) listed() SenderProblem {
	e := explanations[p.kind]
	listed := SenderProblem{
		Kind: p.kind, Effect: e.effect, Title: e.title, Advice: e.advice,
		Requests: p.requests, Records: p.records, LastSeen: p.lastSeen, Detail: string(p.detail),
	}
	listed.Address, listed.UserAgent = p.last.texts()
	switch {
	case listed.Detail != "":
	case p.offset > 0:
		listed.Detail = "the newest record of a request was " + roughly(p.offset) + " ahead of this node's clock"
	case p.offset < 0:
		listed.Detail = "the newest record of a request was " + roughly(-p.offset) + " old"
	}
	return listed
}

func roughly(d time.Duration) string {
	switch {
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f minutes", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%g hours", math.Round(d.Hours()*10)/10)
	default:
		return fmt.Sprintf("%.0f days", d.Hours()/24)
	}
}

// tidy does the slow part of a listing, outside the lock.
func (s *Sender) tidy() {
	s.Service = shown(s.Service, maxService)
	s.UserAgent = shown(s.UserAgent, maxUserAgent)
	for i := range s.Problems {
		p := &s.Problems[i]
		p.Detail = shown(p.Detail, maxDetail)
		p.UserAgent = shown(p.UserAgent, maxUserAgent)
	}
	slices.SortStableFunc(s.Problems, func(a, b SenderProblem) int { return b.LastSeen.Compare(a.LastSeen) })
}

// tokens finds one of Tarn's that was put in the wrong place, such as the path.
var tokens = regexp.MustCompile(`tarn_[0-9A-Za-z]{16,}`)

func shown(text string, limit int) string {
	return tokens.ReplaceAllLiteralString(printable.Excerpt(text, limit), "tarn_...")
}
