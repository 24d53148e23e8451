// Package documents keeps what people configure, such as dashboards and alert rules: by tenant, with versions,
// from the API or from files. It caches nothing, so several processes can share its database.
package documents

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// Kind describes one type of document. T's JSON tags and schema tags hold for the API and for files alike.
type Kind[T any] struct {
	// Name is the kind in files, messages and the audit log, as in "dashboard".
	Name string
	// Check says what is wrong with a document, preferably as a Mistake, and may fill in defaults.
	// Files load in no particular order, so it must not depend on other documents.
	Check func(*T) error
	// Title is what an id is made from, for a document that comes without one.
	Title func(T) string
	// BuiltIn is optional. It gives the read-only documents that the context's caller has, by id. A file can replace one.
	BuiltIn func(context.Context) map[string]T
	// WithoutSecrets is optional. It gives the copy that the history keeps, and must not change its argument.
	// A document that differs from that copy is stored encrypted.
	WithoutSecrets func(T) T
	// Environment lets files, and only files, say ${env:NAME} in a string.
	Environment bool
}

// Source is where a document comes from.
type Source string

// Only a document from the API can be changed there.
const (
	FromAPI  Source = "api"
	FromFile Source = "file"
	BuiltIn  Source = "built_in"
)

// Entry is a version of a document. As JSON, it is a valid file.
type Entry[T any] struct {
	Kind      string    `json:"kind"`
	ID        string    `json:"id"`
	Tenant    string    `json:"tenant"`
	Version   int64     `json:"version"`
	Source    Source    `json:"source" enum:"api,file,built_in"`
	File      string    `json:"file,omitempty"`
	Updated   time.Time `json:"updated,omitzero" required:"false"`
	UpdatedBy string    `json:"updated_by,omitempty"`
	Problem   string    `json:"problem,omitempty" doc:"Why its secrets cannot be read, and the remedy. The spec is then without them"`
	Spec      T         `json:"spec"`
}

// Mistake is a fault at a place in a document. For a file, the place gives the line.
type Mistake struct {
	// Path is as in panels[2].query.
	Path    string
	Message string
}

func (m *Mistake) Error() string {
	if m.Path == "" {
		return m.Message
	}
	return m.Path + ": " + m.Message
}

// At returns a Mistake, as bad input.
func At(path, format string, args ...any) error {
	return errs.BadInput.Wrap(&Mistake{Path: path, Message: fmt.Sprintf(format, args...)})
}

// Within places an error, or the Mistake that it is, under a path. It returns nil for nil.
func Within(path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, found := errors.AsType[*Mistake](err); found {
		return At(strings.TrimSuffix(path+"."+inner.Path, "."), "%s", inner.Message)
	}
	return At(path, "%v", err)
}

const maxIDLength = 64

var (
	validID  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)
	notInIDs = regexp.MustCompile(`[^a-z0-9]+`)
)

func checkID(id string) error {
	if !validID.MatchString(id) || len(id) > maxIDLength {
		return errs.BadInput.Errorf("the id %q must be up to %d letters, digits, - and _, starting with a letter or digit", id, maxIDLength)
	}
	return nil
}

// slug leaves room for a number at its end.
func slug(title string) string {
	id := strings.Trim(notInIDs.ReplaceAllString(strings.ToLower(title), "-"), "-")
	return strings.TrimRight(id[:min(len(id), maxIDLength-8)], "-")
}
