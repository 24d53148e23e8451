// Package senders remembers who has sent telemetry to this node, and what became of it.
//
// The writer counts the rows of every protocol, with a Tally. A receiver gives each request a context with Begin,
// and reports what never reaches the writer. All of it is in memory, and bounded whatever is sent.
package senders

import (
	"math"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// maxPerTenant also bounds the senders that have no tenant. Past maxSenders, the tenant that has the most gives one up.
	maxPerTenant = 1000
	maxSenders   = 4000
	// newcomerPlaces are kept for senders heard only once. Beyond these they push out only each other,
	// so that a flood of names leaves the regular senders alone.
	newcomerPlaces = 100

	// These are in bytes. With some twenty kinds of problem that have a text, a sender stays under 16 KiB.
	maxService   = 128
	maxUserAgent = 128
	maxDetail    = 320
)

// Registry is the senders of one lake on one node. It is safe for concurrent use: mu guards all that follows it,
// and the senders themselves, and is never held for more than one look-up or one request's counts.
type Registry struct {
	since time.Time

	mu        sync.Mutex
	tenants   map[string]*tenant
	size      int
	listeners []*Listener
	// receivers names, for each table, where rows come from if their context does not say.
	receivers map[string]string
}

// New returns an empty registry.
func New() *Registry { return &Registry{since: time.Now(), tenants: map[string]*tenant{}} }

// SetOtherReceivers gives, by table, the protocol of rows whose context does not come from Begin.
func (r *Registry) SetOtherReceivers(byTable map[string]string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.receivers = byTable
}

// Origin is what is known of a request before it is decoded.
type Origin struct {
	Protocol  string
	Address   netip.Addr
	UserAgent string
}

// key has an address only in place of a service. It never has the User-Agent, of which one sender could invent many.
type key struct {
	service, protocol string
	address           netip.Addr
}

type tenant struct {
	newcomers, regulars *simplelru.LRU[key, *sender]
	forgotten           int64
}

func newTenant() *tenant {
	t := &tenant{}
	t.newcomers, _ = simplelru.NewLRU[key, *sender](math.MaxInt, nil) // it fails only for a size below one
	t.regulars, _ = simplelru.NewLRU[key, *sender](math.MaxInt, nil)
	return t
}

func (t *tenant) size() int { return t.newcomers.Len() + t.regulars.Len() }

type sender struct {
	key
	lastHeard time.Time
	last      peer
	stored    Stored
	repeats   int64
	problems  []problem // one of each kind
}

// peer keeps its buffer, so that the replicas of a service can take turns without an allocation.
type peer struct {
	address   netip.Addr
	userAgent []byte
}

func (p *peer) set(origin Origin) {
	p.address = origin.Address
	p.userAgent = append(p.userAgent[:0], clip(origin.UserAgent, maxUserAgent)...)
}

type problem struct {
	kind              Kind
	requests, records int64
	lastSeen          time.Time
	last              peer
	detail            []byte
	// offset takes the place of detail for a clock, and is worded only when someone looks.
	offset time.Duration
}

// clip keeps one byte too many, by which the listing knows that there was more.
func clip(text string, limit int) string { return text[:min(len(text), limit+1)] }

// hearLocked finds or adds a sender. It keeps no reference to the service's name.
func (r *Registry) hearLocked(tenantName, service string, origin Origin, now time.Time) *sender {
	k := key{service: clip(service, maxService), protocol: origin.Protocol}
	if service == "" || tenantName == "" { // or one stranger could take every place
		k = key{protocol: origin.Protocol, address: origin.Address}
	}
	s := r.tenants[tenantName].find(k, now)
	if s == nil {
		s = r.addLocked(tenantName, k)
	}
	if now.After(s.lastHeard) {
		s.lastHeard = now
	}
	s.last.set(origin)
	return s
}

func (t *tenant) find(k key, now time.Time) *sender {
	if t == nil {
		return nil
	}
	if s, found := t.regulars.Get(k); found {
		return s
	}
	s, found := t.newcomers.Get(k)
	if found && !s.lastHeard.Equal(now) { // it is another request
		t.newcomers.Remove(k)
		t.regulars.Add(s.key, s)
	}
	return s
}

func (r *Registry) addLocked(tenantName string, k key) *sender {
	own := r.tenants[tenantName]
	switch {
	case own != nil && own.size() >= maxPerTenant:
		r.forgetOneLocked(tenantName)
	case r.size >= maxSenders:
		r.forgetOneLocked(r.largestLocked())
	}
	if r.tenants[tenantName] == nil {
		r.tenants[strings.Clone(tenantName)] = newTenant()
	}
	s := &sender{key: key{strings.Clone(k.service), k.protocol, k.address}}
	r.tenants[tenantName].newcomers.Add(s.key, s)
	r.size++
	return s
}

func (r *Registry) largestLocked() (largest string) {
	most := 0
	for name, t := range r.tenants {
		if t.size() > most {
			largest, most = name, t.size()
		}
	}
	return largest
}

func (r *Registry) forgetOneLocked(tenantName string) {
	t := r.tenants[tenantName]
	if t.newcomers.Len() > newcomerPlaces || t.regulars.Len() == 0 {
		t.newcomers.RemoveOldest()
	} else {
		t.regulars.RemoveOldest()
	}
	t.forgotten++
	r.size--
	if t.size() == 0 {
		delete(r.tenants, tenantName)
	}
}

// note counts one request that had a problem. The result is valid until the next call.
func (s *sender) note(kind Kind, records int, detail string, origin Origin, now time.Time) *problem {
	at := slices.IndexFunc(s.problems, func(p problem) bool { return p.kind == kind })
	if at < 0 {
		at = len(s.problems)
		s.problems = append(s.problems, problem{kind: kind})
	}
	p := &s.problems[at]
	p.requests++
	p.records += int64(records)
	p.lastSeen = now
	p.last.set(origin)
	p.detail = append(p.detail[:0], clip(detail, maxDetail)...)
	return p
}
