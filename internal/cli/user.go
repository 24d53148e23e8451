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
)

const rolesHelp = "A role is viewer, editor or admin. By itself it holds in all tenants; TENANT=ROLE holds in one."

// userResult has the password only if Tarn chose it.
type userResult struct {
	accounts.User
	Password string `json:"password,omitempty"`
}

func newUserCommand() *cobra.Command {
	return commandGroup("user", "Manage users, and reset a lost password",
		newUserListCommand(), newUserAddCommand(), newUserPasswordCommand(), newUserRoleCommand(), newUserRemoveCommand())
}

func newUserListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the users", Args: cobra.NoArgs}
	return operatorCommand(command, func([]string) (operation[[]accounts.User], error) {
		return operation[[]accounts.User]{
			method: http.MethodGet,
			route:  httpapi.UsersPath,
			direct: withAccounts(func(ctx context.Context, service *accounts.Service, _ tenantSizer) ([]accounts.User, error) {
				return service.Users(ctx)
			}),
			print: printAsTable([]string{"user", "roles", "logs in by", "last login"}, func(u accounts.User) []string {
				logsInBy := "password"
				if u.SSO {
					logsInBy = "single sign-on"
				}
				return []string{u.Name, formatRoles(u.Roles), logsInBy, formatTime(u.LastLogin)}
			}),
		}, nil
	})
}

func newUserAddCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "add NAME ROLE...",
		Short:   "Add a user",
		Long:    "Add a user. " + rolesHelp,
		Example: "  tarn user add ann admin\n  tarn user add bob shop=editor main=viewer",
		Args:    cobra.MinimumNArgs(2),
	}
	return passwordCommand(command, func(args []string, password string) operation[userResult] {
		asked := accounts.NewUser{Name: args[0], Password: password, Roles: parseRoles(args[1:])}
		return operation[userResult]{
			route:   httpapi.UsersPath,
			request: asked,
			direct: withAccounts(func(ctx context.Context, service *accounts.Service, _ tenantSizer) (userResult, error) {
				user, err := service.CreateUser(ctx, asked)
				return userResult{User: user}, err
			}),
			print: printUser,
		}
	})
}

func newUserPasswordCommand() *cobra.Command {
	command := &cobra.Command{Use: "password NAME", Short: "Give a user a new password, and end their logins", Args: cobra.ExactArgs(1)}
	return passwordCommand(command, func(args []string, password string) operation[userResult] {
		return changeUser(args[0], accounts.UserChange{Password: password})
	})
}

func newUserRoleCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "role NAME ROLE...",
		Short: "Change a user's roles",
		Long:  "Change a user's roles. " + rolesHelp + " The role none takes one away.",
		Args:  cobra.MinimumNArgs(2),
	}
	return operatorCommand(command, func(args []string) (operation[userResult], error) {
		return changeUser(args[0], accounts.UserChange{Roles: parseRoles(args[1:])}), nil
	})
}

func newUserRemoveCommand() *cobra.Command {
	command := &cobra.Command{Use: "remove NAME", Short: "Remove a user", Args: cobra.ExactArgs(1)}
	return operatorCommand(command, func(args []string) (operation[httpapi.Done], error) {
		name := args[0]
		return operation[httpapi.Done]{
			method: http.MethodDelete,
			route:  httpapi.UsersPath + "/" + url.PathEscape(name),
			direct: withAccounts(func(ctx context.Context, service *accounts.Service, _ tenantSizer) (httpapi.Done, error) {
				return httpapi.Done{}, service.DeleteUser(ctx, name)
			}),
			print: func(out io.Writer, _ httpapi.Done) { printLine(out, "Removed %s.", name) },
		}, nil
	})
}

func changeUser(name string, change accounts.UserChange) operation[userResult] {
	return operation[userResult]{
		method:  http.MethodPatch,
		route:   httpapi.UsersPath + "/" + url.PathEscape(name),
		request: change,
		direct: withAccounts(func(ctx context.Context, service *accounts.Service, _ tenantSizer) (userResult, error) {
			user, err := service.ChangeUser(ctx, name, change)
			return userResult{User: user}, err
		}),
		print: printUser,
	}
}

// passwordCommand is an operator's command that sets a password. It generates one, or reads it from standard input.
// It takes none as an argument, where other users of the machine would see it.
func passwordCommand(command *cobra.Command, prepare func(args []string, password string) operation[userResult]) *cobra.Command {
	fromStdin := command.Flags().Bool("password-stdin", false, "read the password from standard input; by default Tarn makes one up and prints it")
	return operatorCommand(command, func(args []string) (operation[userResult], error) {
		if *fromStdin {
			password, err := readPassword(command.InOrStdin())
			return prepare(args, password), err
		}
		generated := strings.ToLower(rand.Text())
		op := prepare(args, generated)
		op.finish = func(r *userResult) { r.Password = generated }
		return op, nil
	})
}

func readPassword(stdin io.Reader) (string, error) {
	const maxBytes = 4096 // more than the longest password, in any encoding
	text, err := readText(io.LimitReader(stdin, maxBytes))
	password := strings.TrimRight(text, "\r\n")
	if err != nil || password == "" {
		return "", errors.Join(errors.New("standard input has no password"), err)
	}
	return password, nil
}

func printUser(out io.Writer, r userResult) {
	printLine(out, "%s has the roles: %s.", r.Name, formatRoles(r.Roles))
	if r.Password != "" {
		printLine(out, "The password is %s", r.Password)
	}
}

// parseRoles reads words such as admin and shop=editor. The role none becomes the empty one, which takes a role away.
func parseRoles(words []string) access.Grants {
	roles := access.Grants{}
	for _, word := range words {
		tenant, role, hasTenant := strings.Cut(word, "=")
		if !hasTenant {
			tenant = access.AllTenants
			role = word
		}
		if role == "none" {
			role = ""
		}
		roles[tenant] = access.Role(role)
	}
	return roles
}

func formatRoles(roles access.Grants) string {
	if len(roles) == 0 {
		return "none"
	}
	var words []string
	for _, tenant := range slices.Sorted(maps.Keys(roles)) {
		words = append(words, fmt.Sprintf("%s in %s", roles[tenant], formatTenant(tenant)))
	}
	return strings.Join(words, ", ")
}
