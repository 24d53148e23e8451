package documents

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tarnhq/tarn/internal/table/schema"
)

// FileProblem is a mistake in a file.
type FileProblem struct {
	File   string `json:"file" doc:"Relative to the directory"`
	Line   int    `json:"line,omitempty"`
	Cause  string `json:"cause"`
	Tenant string `json:"tenant,omitempty" doc:"Absent if it cannot be told"`
}

// fileKind is a Collection of any type.
type fileKind interface {
	readFileSpec(*yaml.Node) (encoded, error)
}

// definition is a document as a file gives it. If it has a mistake, it has no spec.
type definition struct {
	file string
	line int
	encoded
}

// loadPlan is what one reading of the files asks of the database. A mistake never deletes or replaces a stored document:
// its last good version stays in use.
type loadPlan struct {
	store       *Store
	stored      []row
	definitions map[key]definition
	problems    []FileProblem
	// incomplete says that a file could not be read far enough to tell which documents it defines. Any stored
	// document may have moved there, so none is deleted.
	incomplete bool
}

func (p *loadPlan) addFile(f file) {
	if f.failure != "" {
		p.incomplete = true
		p.report(f.name, "", errors.New(f.failure))
		return
	}
	// A failed export leaves an empty file, which must not delete what it held.
	if strings.TrimSpace(f.content) == "" {
		p.report(f.name, "", errors.New("the file is empty; to delete its documents, remove it"))
		return
	}
	nodes, err := parse([]byte(f.content))
	if err != nil {
		p.incomplete = true
		p.report(f.name, "", err)
		return
	}
	for _, n := range nodes {
		e, err := readEnvelope(n)
		p.incomplete = p.incomplete || err != nil || e.id == ""
		if err == nil {
			e.tenant = cmp.Or(e.tenant, schema.DefaultTenant)
			err = p.add(f.name, e)
		}
		if err != nil {
			p.report(f.name, e.tenant, err)
		}
	}
}

func (p *loadPlan) add(file string, e envelope) error {
	kind, registered := p.store.kinds.Load(e.kind)
	first, repeated := p.definitions[e.key]
	p.definitions[e.key] = definition{file: file, line: e.line}
	switch {
	case !registered:
		return atLine(e.line, "no extension that is running keeps the kind %q; there is %s", e.kind, strings.Join(p.store.kindNames(), ", "))
	case e.id == "":
		return atLine(e.line, "id is missing; it names the %s in links", e.kind)
	case !slices.Contains(p.store.tenants(), e.tenant):
		return atLine(e.line, "there is no tenant %q; create it with `tarn tenant add`", e.tenant)
	case repeated:
		return atLine(e.line, "%s is also in %s at line %d; give each its own id", e.key, first.file, first.line)
	}
	next, err := kind.(fileKind).readFileSpec(e.spec)
	if err == nil {
		p.definitions[e.key] = definition{file, e.line, next}
	}
	return err
}

// report notes a mistake, which only its tenant is shown. If the file does not say which that is, and all the
// stored documents that came from it are one tenant's, it is that one.
func (p *loadPlan) report(file, tenant string, err error) {
	problem := FileProblem{File: file, Cause: err.Error(), Tenant: tenant}
	if placed, found := errors.AsType[*lineError](err); found {
		problem.Line = placed.line
		problem.Cause = placed.cause
	}
	owners := map[string]bool{}
	for _, r := range p.stored {
		if r.file == file && tenant == "" {
			owners[r.tenant] = true
			problem.Tenant = r.tenant
		}
	}
	if len(owners) > 1 {
		problem.Tenant = ""
	}
	p.problems = append(p.problems, problem)
}

// isRemoved reports that a document is surely gone from the files, and not just hidden by a mistake.
func (p *loadPlan) isRemoved(r row) bool {
	_, defined := p.definitions[r.key]
	_, registered := p.store.kinds.Load(r.kind)
	if defined || !registered || p.incomplete {
		return false
	}
	// The problem may be of its file, or of a directory above that.
	hasProblem := slices.ContainsFunc(p.problems, func(problem FileProblem) bool {
		return problem.File == "." || strings.HasPrefix(r.file+"/", problem.File+"/")
	})
	return !hasProblem
}

func (p FileProblem) String() string {
	if p.Line == 0 {
		return p.File + ": " + p.Cause
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Cause)
}
