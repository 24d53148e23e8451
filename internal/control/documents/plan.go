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

// plan is what the files ask for.
type plan struct {
	store       *Store
	stored      []row
	definitions map[key]definition
	problems    []FileProblem
	// unsure says that some file may define a document that could not be told, such as one that has just moved there.
	unsure bool
}

func (p *plan) addFile(f file) {
	if f.failure != "" {
		p.unsure = true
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
		p.unsure = true
		p.report(f.name, "", err)
		return
	}
	for _, n := range nodes {
		e, err := openEnvelope(n)
		p.unsure = p.unsure || err != nil || e.id == ""
		if err == nil {
			e.tenant = cmp.Or(e.tenant, schema.DefaultTenant)
			err = p.add(f.name, e)
		}
		if err != nil {
			p.report(f.name, e.tenant, err)
		}
	}
}

func (p *plan) add(file string, e envelope) error {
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

// report takes an empty tenant to be the one that has had this file to itself, if any has.
func (p *plan) report(file, tenant string, err error) {
	problem := FileProblem{File: file, Cause: err.Error(), Tenant: tenant}
	if placed, found := errors.AsType[*lineError](err); found {
		problem.Line, problem.Cause = placed.line, placed.cause
	}
	owners := map[string]bool{}
	for _, r := range p.stored {
		if r.file == file && tenant == "" {
			owners[r.tenant], problem.Tenant = true, r.tenant
		}
	}
	if len(owners) > 1 {
		problem.Tenant = ""
	}
	p.problems = append(p.problems, problem)
}

// drops reports that a document is surely gone from the files, and not just hidden by a mistake.
func (p *plan) drops(r row) bool {
	_, defined := p.definitions[r.key]
	_, registered := p.store.kinds.Load(r.kind)
	return registered && !defined && !p.unsure && !slices.ContainsFunc(p.problems, func(problem FileProblem) bool {
		return problem.File == "." || strings.HasPrefix(r.file+"/", problem.File+"/")
	})
}

func (p FileProblem) String() string {
	if p.Line == 0 {
		return p.File + ": " + p.Cause
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Cause)
}
