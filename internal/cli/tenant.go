package cli

import (
	"context"
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/control/accounts"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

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
