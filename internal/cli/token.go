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
	"github.com/tarnhq/tarn/internal/storage/lake"
)

func newTokenCommand() *cobra.Command {
	list := operatorCommand(&cobra.Command{Use: "list", Short: "List the tokens", Args: cobra.NoArgs}, func([]string) (operation[[]accounts.Token], error) {
		return operation[[]accounts.Token]{
			method: http.MethodGet, route: httpapi.TokensPath,
			direct: withAccounts(func(ctx context.Context, a *accounts.Service, _ *lake.Lake) ([]accounts.Token, error) {
				return a.Tokens(ctx)
			}),
			print: listing([]string{"id", "name", "tenant", "role", "expires"}, func(t accounts.Token) []string {
				return []string{t.ID, t.Name, spellTenant(t.Tenant), string(t.Role), spellTime(t.Expires)}
			}),
		}, nil
	})
	revoke := operatorCommand(&cobra.Command{Use: "revoke ID", Short: "Revoke a token", Args: cobra.ExactArgs(1)}, func(args []string) (operation[httpapi.Done], error) {
		return operation[httpapi.Done]{
			method: http.MethodDelete, route: httpapi.TokensPath + "/" + url.PathEscape(args[0]),
			direct: withAccounts(func(ctx context.Context, a *accounts.Service, _ *lake.Lake) (httpapi.Done, error) {
				return httpapi.Done{}, a.RevokeToken(ctx, args[0])
			}),
			print: func(out io.Writer, _ httpapi.Done) { say(out, "Revoked %s.", args[0]) },
		}, nil
	})
	return group("token", "Manage tokens for sending telemetry and for the API", list, newCreateTokenCommand(), revoke)
}

func newCreateTokenCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "create NAME", Short: "Issue a token, and print its secret this once", Args: cobra.ExactArgs(1),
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
			route: httpapi.TokensPath + "?tenant=" + url.QueryEscape(*tenant), request: asked,
			direct: withAccounts(func(ctx context.Context, a *accounts.Service, _ *lake.Lake) (accounts.IssuedToken, error) {
				caller := access.From(ctx)
				caller.Tenant = cmp.Or(*tenant, caller.Tenant)
				return a.CreateToken(access.With(ctx, caller), asked)
			}),
			print: func(out io.Writer, t accounts.IssuedToken) { say(out, "%s", t.Secret) },
		}, nil
	})
}
