package dashboard

import (
	"context"
	_ "embed" // for the built-in dashboards
	"maps"
	"sync"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/documents"
)

//go:embed builtin.yaml
var builtInFile []byte

// lakeID is the dashboard that speaks of every tenant.
const lakeID = "lake"

// Kind is how dashboards are kept.
func Kind() documents.Kind[Dashboard] {
	kind := documents.Kind[Dashboard]{Name: "dashboard", Check: (*Dashboard).Check, Title: func(d Dashboard) string { return d.Title }}
	builtIn := sync.OnceValue(func() map[string]Dashboard {
		all, err := kind.Read(builtInFile)
		if err != nil {
			panic(err) // the file is part of the program, and a test reads it
		}
		return all
	})
	kind.BuiltIn = func(ctx context.Context) map[string]Dashboard {
		all := maps.Clone(builtIn())
		if !access.From(ctx).May(access.ViewAll) {
			delete(all, lakeID)
		}
		return all
	}
	return kind
}
