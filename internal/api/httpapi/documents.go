package httpapi

import (
	"context"
	"net/http"
	"strings"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/documents"
)

// Draft is a document to save. It may be an entry as it was read, whose other fields are ignored.
type Draft[T any] struct {
	Version int64 `json:"version,omitempty" minimum:"0" doc:"The version that this one replaces; 0 for a new document"`
	Spec    T     `json:"spec"`

	_ struct{} `additionalProperties:"true"`
}

type draftInput[T any] struct {
	ID   string `path:"id"`
	Body Draft[T]
}

type deleteInput struct {
	ID      string `path:"id"`
	Version int64  `query:"version" minimum:"0" doc:"Refuse if the document is at another version"`
}

// documentRoutes serves a collection.
type documentRoutes[T any] struct {
	// noun is as in "Dashboard", for the ids of the operations.
	noun, path  string
	read, write access.Permission
	// collection fails if its extension is absent.
	collection func() (*documents.Collection[T], error)
	// redact is optional. It takes out what the caller must not see, in every reply.
	redact func(context.Context, T) T
	// carryOver is optional. It gives a draft the secrets that it left out, from the version that it replaces.
	carryOver func(draft *T, current T)
	// permit is optional. It says why the caller may not save, replace or remove a document, though they may write.
	permit func(context.Context, T) error
	// changed is optional. It is called after each attempt to write.
	changed func()
}

func (d documentRoutes[T]) register(s *server) {
	type (
		collection = documents.Collection[T]
		entry      = documents.Entry[T]
	)
	name := strings.ToLower(d.noun)
	one := d.path + "/{id}"
	get(s, d.read, "list"+d.noun+"s", d.path, "Every "+name, inCollection(d, func(ctx context.Context, c *collection, _ *struct{}) ([]entry, error) {
		return d.showAll(ctx)(c.List(ctx))
	}))
	get(s, d.read, "get"+d.noun, one, "One "+name+", in the form that a file has", inCollection(d, func(ctx context.Context, c *collection, in *byID) (entry, error) {
		return d.show(ctx)(c.Get(ctx, in.ID))
	}))
	get(s, d.read, "list"+d.noun+"Versions", one+"/versions", "The latest versions of a "+name, inCollection(d, func(ctx context.Context, c *collection, in *byID) ([]entry, error) {
		return d.showAll(ctx)(c.Versions(ctx, in.ID))
	}))
	call(s, d.write, http.MethodPost, "create"+d.noun, d.path, "Add a "+name+", with an id made from its title", inCollection(d, func(ctx context.Context, c *collection, in *jsonBody[Draft[T]]) (entry, error) {
		if err := d.mayChange(ctx, c, "", in.Body.Spec); err != nil {
			return entry{}, err
		}
		defer d.announce()
		return d.show(ctx)(c.Create(ctx, in.Body.Spec))
	}))
	call(s, d.write, http.MethodPut, "save"+d.noun, one, "Add or change a "+name, inCollection(d, d.save))
	call(s, d.write, http.MethodDelete, "delete"+d.noun, one, "Remove a "+name+" and its versions", inCollection(d, func(ctx context.Context, c *collection, in *deleteInput) (Done, error) {
		if err := d.mayChange(ctx, c, in.ID); err != nil {
			return Done{}, err
		}
		defer d.announce()
		return Done{}, c.Delete(ctx, in.ID, in.Version)
	}))
}

func inCollection[T, In, Out any](d documentRoutes[T], handle func(context.Context, *documents.Collection[T], *In) (Out, error)) func(context.Context, *In) (Out, error) {
	return func(ctx context.Context, in *In) (out Out, err error) {
		c, err := d.collection()
		if err != nil {
			return out, err
		}
		return handle(ctx, c, in)
	}
}

func (d documentRoutes[T]) save(ctx context.Context, c *documents.Collection[T], in *draftInput[T]) (documents.Entry[T], error) {
	if err := d.mayChange(ctx, c, in.ID, in.Body.Spec); err != nil {
		return documents.Entry[T]{}, err
	}
	defer d.announce()
	if d.carryOver != nil && in.Body.Version != 0 {
		// If this is not the version that the draft replaces, Put refuses.
		current, err := c.Get(ctx, in.ID)
		if err == nil {
			d.carryOver(&in.Body.Spec, current.Spec)
		} else if errs.KindOf(err) != errs.NotFound {
			return current, err
		}
	}
	return d.show(ctx)(c.Put(ctx, in.ID, in.Body.Version, in.Body.Spec))
}

// mayChange asks permit about the drafts, and about the document with an id if there is one.
func (d documentRoutes[T]) mayChange(ctx context.Context, c *documents.Collection[T], id string, drafts ...T) error {
	if d.permit == nil {
		return nil
	}
	if current, err := c.Get(ctx, id); err == nil {
		drafts = append(drafts, current.Spec)
	} else if errs.KindOf(err) != errs.NotFound {
		return err
	}
	for _, spec := range drafts {
		if err := d.permit(ctx, spec); err != nil {
			return err
		}
	}
	return nil
}

func (d documentRoutes[T]) announce() {
	if d.changed != nil {
		d.changed()
	}
}

func (d documentRoutes[T]) show(ctx context.Context) func(documents.Entry[T], error) (documents.Entry[T], error) {
	return func(entry documents.Entry[T], err error) (documents.Entry[T], error) {
		if err == nil && d.redact != nil {
			entry.Spec = d.redact(ctx, entry.Spec)
		}
		return entry, err
	}
}

func (d documentRoutes[T]) showAll(ctx context.Context) func([]documents.Entry[T], error) ([]documents.Entry[T], error) {
	return func(entries []documents.Entry[T], err error) ([]documents.Entry[T], error) {
		for i := range entries {
			entries[i], _ = d.show(ctx)(entries[i], err)
		}
		return entries, err
	}
}
