package cli

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/cli/texttable"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/accounts"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// group is a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	var names []string
	for _, command := range commands {
		names = append(names, command.Name())
	}
	parent := &cobra.Command{Use: use, Short: short, Long: short + "." + whereHelp, Args: cobra.NoArgs, SilenceUsage: true, RunE: func(*cobra.Command, []string) error {
		return errors.New("name one of " + strings.Join(names, ", "))
	}}
	parent.AddCommand(commands...)
	return parent
}

// withAccounts is the direct form of an operation on users, tokens or tenants.
func withAccounts[Result any](work func(context.Context, *accounts.Service, *lake.Lake) (Result, error)) func(context.Context, location) (Result, error) {
	return func(ctx context.Context, at location) (Result, error) {
		return withLake(lake.Options{Inspect: true}, func(ctx context.Context, l *lake.Lake) (result Result, err error) {
			store, err := store.OpenEither(ctx, at.controlURL, l.Directory().Control())
			if err != nil {
				return result, err
			}
			service, err := accounts.New(ctx, store, accounts.Options{OtherTenants: l.TenantNames})
			if err == nil {
				result, err = work(access.With(ctx, access.Local()), service, l)
			}
			return result, errors.Join(err, store.Close())
		})(ctx, at)
	}
}

func listing[Row any](header []string, cells func(Row) []string) func(io.Writer, []Row) {
	return func(out io.Writer, all []Row) {
		var lines [][]string
		for _, row := range all {
			lines = append(lines, cells(row))
		}
		columns := make([]texttable.Column, len(header))
		for i, name := range header {
			columns[i].Name = name
		}
		_ = texttable.Print(out, columns, lines, 0) // as with say, nobody is there to tell
	}
}

func newTenantCommand() *cobra.Command {
	add := operatorCommand(&cobra.Command{Use: "add NAME", Short: "Add a tenant", Args: cobra.ExactArgs(1)}, func(args []string) (operation[httpapi.Done], error) {
		return operation[httpapi.Done]{
			route: httpapi.TenantsPath, request: httpapi.NewTenant{Name: args[0]},
			direct: withAccounts(func(ctx context.Context, a *accounts.Service, _ *lake.Lake) (httpapi.Done, error) {
				return httpapi.Done{}, a.CreateTenant(ctx, args[0])
			}),
			print: func(out io.Writer, _ httpapi.Done) {
				say(out, "Added %s. `tarn token create NAME --tenant %[1]s` gives it a token to send with.", args[0])
			},
		}, nil
	})
	list := operatorCommand(&cobra.Command{Use: "list", Short: "List the tenants", Args: cobra.NoArgs}, func([]string) (operation[[]httpapi.Tenant], error) {
		return operation[[]httpapi.Tenant]{
			method: http.MethodGet, route: httpapi.TenantsPath,
			direct: withAccounts(func(ctx context.Context, a *accounts.Service, l *lake.Lake) (tenants []httpapi.Tenant, err error) {
				sizes, err := l.TenantSizes(ctx)
				for _, name := range a.Tenants() {
					tenants = append(tenants, httpapi.Tenant{Name: name, StoredBytes: sizes[name]})
				}
				return tenants, err
			}),
			print: listing([]string{"tenant", "stored"}, func(t httpapi.Tenant) []string { return []string{t.Name, bytesize.Size(t.StoredBytes).String()} }),
		}, nil
	})
	return group("tenant", "Add and list tenants", add, list)
}
