package cli

import (
	"context"
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/control/accounts"
)

func newTenantCommand() *cobra.Command {
	return commandGroup("tenant", "Add and list tenants", newTenantAddCommand(), newTenantListCommand())
}

func newTenantAddCommand() *cobra.Command {
	command := &cobra.Command{Use: "add NAME", Short: "Add a tenant", Args: cobra.ExactArgs(1)}
	return operatorCommand(command, func(args []string) (operation[httpapi.Done], error) {
		name := args[0]
		return operation[httpapi.Done]{
			route:   httpapi.TenantsPath,
			request: httpapi.NewTenant{Name: name},
			direct: withAccounts(func(ctx context.Context, service *accounts.Service, _ tenantSizer) (httpapi.Done, error) {
				return httpapi.Done{}, service.CreateTenant(ctx, name)
			}),
			print: func(out io.Writer, _ httpapi.Done) {
				printLine(out, "Added %s. `tarn token create NAME --tenant %[1]s` gives it a token to send with.", name)
			},
		}, nil
	})
}

func newTenantListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the tenants", Args: cobra.NoArgs}
	return operatorCommand(command, func([]string) (operation[[]httpapi.Tenant], error) {
		return operation[[]httpapi.Tenant]{
			method: http.MethodGet,
			route:  httpapi.TenantsPath,
			direct: withAccounts(listTenants),
			print: printAsTable([]string{"tenant", "stored"}, func(t httpapi.Tenant) []string {
				return []string{t.Name, bytesize.Size(t.StoredBytes).String()}
			}),
		}, nil
	})
}

func listTenants(ctx context.Context, service *accounts.Service, stored tenantSizer) ([]httpapi.Tenant, error) {
	sizes, err := stored.TenantSizes(ctx)
	if err != nil {
		return nil, err
	}
	var tenants []httpapi.Tenant
	for _, name := range service.Tenants() {
		tenants = append(tenants, httpapi.Tenant{Name: name, StoredBytes: sizes[name]})
	}
	return tenants, nil
}
