package cli

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/accounts"
)

func newTokenCommand() *cobra.Command {
	return commandGroup("token", "Manage tokens for sending telemetry and for the API", newTokenListCommand(), newTokenCreateCommand(), newTokenRevokeCommand())
}

var printTokens = printAsTable([]string{"id", "name", "tenant", "role", "expires"}, func(t accounts.Token) []string {
	return []string{t.ID, t.Name, formatTenant(t.Tenant), string(t.Role), formatTime(t.Expires)}
})

func newTokenListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the tokens", Args: cobra.NoArgs}
	return operatorCommand(command, func([]string) (operation[[]accounts.Token], error) {
		return operation[[]accounts.Token]{
			method: http.MethodGet,
			route:  httpapi.TokensPath,
			direct: withAccounts(func(ctx context.Context, service *accounts.Service, _ tenantSizer) ([]accounts.Token, error) {
				return service.Tokens(ctx)
			}),
			print: printTokens,
		}, nil
	})
}

func newTokenRevokeCommand() *cobra.Command {
	command := &cobra.Command{Use: "revoke ID", Short: "Revoke a token", Args: cobra.ExactArgs(1)}
	return operatorCommand(command, func(args []string) (operation[httpapi.Done], error) {
		id := args[0]
		return operation[httpapi.Done]{
			method: http.MethodDelete,
			route:  httpapi.TokensPath + "/" + url.PathEscape(id),
			direct: withAccounts(func(ctx context.Context, service *accounts.Service, _ tenantSizer) (httpapi.Done, error) {
				return httpapi.Done{}, service.RevokeToken(ctx, id)
			}),
			print: func(out io.Writer, _ httpapi.Done) { printLine(out, "Revoked %s.", id) },
		}, nil
	})
}

func newTokenCreateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "create NAME",
		Short:   "Issue a token, and print its secret this once",
		Args:    cobra.ExactArgs(1),
		Example: "  tarn token create checkout --tenant shop\n  tarn token create grafana --role viewer --lifetime 90d",
	}
	var asked accounts.NewToken
	command.Flags().StringVar((*string)(&asked.Role), "role", string(access.Ingest), "ingest to send telemetry; viewer, editor or admin for the API")
	command.Flags().StringVar(&asked.Lifetime, "lifetime", "", "how long it lasts, as in 90d; by default until it is revoked")
	command.Flags().BoolVar(&asked.AllTenants, "all-tenants", false, "for every tenant, as a gateway or a monitor of Tarn itself needs")
	tenant := command.Flags().String("tenant", apiClient().Tenant, "the tenant; by default main")
	command.MarkFlagsMutuallyExclusive("tenant", "all-tenants")
	return operatorCommand(command, func(args []string) (operation[accounts.IssuedToken], error) {
		asked.Name = args[0]
		return operation[accounts.IssuedToken]{
			route:   httpapi.TokensPath + "?tenant=" + url.QueryEscape(*tenant),
			request: asked,
			direct: withAccounts(func(ctx context.Context, service *accounts.Service, _ tenantSizer) (accounts.IssuedToken, error) {
				caller := access.From(ctx)
				caller.Tenant = cmp.Or(*tenant, caller.Tenant)
				return service.CreateToken(access.With(ctx, caller), asked)
			}),
			print: func(out io.Writer, t accounts.IssuedToken) { printLine(out, "%s", t.Secret) },
		}, nil
	})
}
