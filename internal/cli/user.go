package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/accounts"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

const rolesHelp = "A role is viewer, editor or admin. By itself it holds in all tenants; TENANT=ROLE holds in one."

// userResult has the password only if Tarn chose it.
type userResult struct {
	accounts.User
	Password string `json:"password,omitempty"`
}

func newUserCommand() *cobra.Command {
	list := operatorCommand(&cobra.Command{Use: "list", Short: "List the users", Args: cobra.NoArgs}, func([]string) (operation[[]accounts.User], error) {
		return operation[[]accounts.User]{
			method: http.MethodGet, route: httpapi.UsersPath,
			direct: withAccounts(func(ctx context.Context, a *accounts.Service, _ *lake.Lake) ([]accounts.User, error) {
				return a.Users(ctx)
			}),
			print: listing([]string{"user", "roles", "logs in by", "last login"}, func(u accounts.User) []string {
				return []string{u.Name, spellRoles(u.Roles), map[bool]string{true: "single sign-on", false: "password"}[u.SSO], spellTime(u.LastLogin)}
			}),
		}, nil
	})
	add := withPassword(&cobra.Command{
		Use: "add NAME ROLE...", Short: "Add a user", Long: "Add a user. " + rolesHelp, Args: cobra.MinimumNArgs(2),
		Example: "  tarn user add ann admin\n  tarn user add bob shop=editor main=viewer",
	}, func(args []string, password string) operation[userResult] {
		asked := accounts.NewUser{Name: args[0], Password: password, Roles: parseRoles(args[1:])}
		return operation[userResult]{route: httpapi.UsersPath, request: asked, direct: withAccounts(func(ctx context.Context, a *accounts.Service, _ *lake.Lake) (r userResult, err error) {
			r.User, err = a.CreateUser(ctx, asked)
			return r, err
		})}
	})
	password := withPassword(&cobra.Command{Use: "password NAME", Short: "Give a user a new password, and end their logins", Args: cobra.ExactArgs(1)},
		func(args []string, password string) operation[userResult] {
			return changeUser(args[0], accounts.UserChange{Password: password})
		})
	role := operatorCommand(&cobra.Command{
		Use: "role NAME ROLE...", Short: "Change a user's roles", Long: "Change a user's roles. " + rolesHelp + " The role none takes one away.", Args: cobra.MinimumNArgs(2),
	}, func(args []string) (operation[userResult], error) {
		return changeUser(args[0], accounts.UserChange{Roles: parseRoles(args[1:])}), nil
	})
	remove := operatorCommand(&cobra.Command{Use: "remove NAME", Short: "Remove a user", Args: cobra.ExactArgs(1)}, func(args []string) (operation[httpapi.Done], error) {
		return operation[httpapi.Done]{
			method: http.MethodDelete, route: httpapi.UsersPath + "/" + url.PathEscape(args[0]),
			direct: withAccounts(func(ctx context.Context, a *accounts.Service, _ *lake.Lake) (httpapi.Done, error) {
				return httpapi.Done{}, a.DeleteUser(ctx, args[0])
			}),
			print: func(out io.Writer, _ httpapi.Done) { say(out, "Removed %s.", args[0]) },
		}, nil
	})
	return group("user", "Manage users, and reset a lost password", list, add, password, role, remove)
}

func changeUser(name string, change accounts.UserChange) operation[userResult] {
	return operation[userResult]{
		method: http.MethodPatch, route: httpapi.UsersPath + "/" + url.PathEscape(name), request: change, print: printUser,
		direct: withAccounts(func(ctx context.Context, a *accounts.Service, _ *lake.Lake) (r userResult, err error) {
			r.User, err = a.ChangeUser(ctx, name, change)
			return r, err
		}),
	}
}

// withPassword takes none as an argument, where other users of the machine would see it.
func withPassword(command *cobra.Command, prepare func(args []string, password string) operation[userResult]) *cobra.Command {
	fromStdin := command.Flags().Bool("password-stdin", false, "read the password from standard input; by default Tarn makes one up and prints it")
	return operatorCommand(command, func(args []string) (op operation[userResult], err error) {
		chosen := strings.ToLower(rand.Text())
		password := chosen
		if *fromStdin {
			text, err := io.ReadAll(io.LimitReader(command.InOrStdin(), 4096))
			chosen, password = "", strings.TrimRight(string(text), "\r\n")
			if err != nil || password == "" {
				return op, errors.Join(errors.New("standard input has no password"), err)
			}
		}
		op = prepare(args, password)
		op.print, op.finish = printUser, func(r *userResult) { r.Password = chosen }
		return op, nil
	})
}

func printUser(out io.Writer, r userResult) {
	say(out, "%s has the roles: %s.", r.Name, spellRoles(r.Roles))
	if r.Password != "" {
		say(out, "The password is %s", r.Password)
	}
}

func parseRoles(words []string) access.Grants {
	roles := access.Grants{}
	for _, word := range words {
		tenant, role, named := strings.Cut(word, "=")
		if !named {
			tenant, role = access.AllTenants, word
		}
		roles[tenant] = access.Role(role)
		if role == "none" {
			roles[tenant] = ""
		}
	}
	return roles
}

func spellRoles(roles access.Grants) string {
	if len(roles) == 0 {
		return "none"
	}
	var words []string
	for _, tenant := range slices.Sorted(maps.Keys(roles)) {
		words = append(words, fmt.Sprintf("%s in %s", roles[tenant], spellTenant(tenant)))
	}
	return strings.Join(words, ", ")
}
