package componenttest

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.yaml.in/yaml/v3"
)

const module = "github.com/tarnhq/tarn/"

var (
	// settingRow matches a row of a table that begins with a key and its default.
	settingRow = regexp.MustCompile("(?m)^\\| `([^`]+)` \\|([^|]*)\\|")
	// literalDefault matches a default that is one value and no prose.
	literalDefault = regexp.MustCompile("^`([^`]+)`$")
)

// CheckReadme requires that the section "Settings" of README.md has a row for each setting of the factory's
// configuration, and for nothing else. A row begins | `key` | default |, and a default that is just a value in
// backquotes must be the factory's.
//
// A nested key is written retention.grace, one under a map tenants.NAME.max_age, and one in a list roles[].claim.
// The settings of a Collector's struct that is squashed in, such as confighttp's, may have rows but need none.
func CheckReadme(t testing.TB, factory component.Factory) {
	t.Helper()
	text, err := os.ReadFile("README.md")
	require.NoError(t, err)
	_, table, found := strings.Cut(string(text), "\n## Settings\n")
	require.True(t, found, "README.md has no section named Settings")
	table, _, _ = strings.Cut(table, "\n## ")

	settings := map[string]setting{}
	listSettings(settings, reflect.TypeOf(factory.CreateDefaultConfig()).Elem(), "", setting{})
	require.NotEmpty(t, settings)
	for _, row := range settingRow.FindAllStringSubmatch(table, -1) {
		key := row[1]
		documented, exists := settings[key]
		require.True(t, exists, "README.md has a row for %s, which is not a setting or has another row", key)
		delete(settings, key)
		literal := literalDefault.FindStringSubmatch(strings.TrimSpace(row[2]))
		if literal != nil && !documented.inOptionalSection {
			checkDefault(t, factory, key, literal[1])
		}
	}
	var missing []string
	for key, undocumented := range settings {
		if !undocumented.isCollectors {
			missing = append(missing, key)
		}
	}
	require.Empty(t, missing, "README.md has no row for these settings")
}

// checkDefault requires that setting a key to a value changes nothing.
func checkDefault(t testing.TB, factory component.Factory, key, text string) {
	t.Helper()
	var value any
	require.NoError(t, yaml.Unmarshal([]byte(text), &value), key)
	want := NewConfig(t, factory, nil)
	got := NewConfig(t, factory, Settings{strings.ReplaceAll(key, ".", confmap.KeyDelimiter): value})
	require.Equal(t, want, got, "README.md says that %s is %s by default", key, text)
}

type setting struct {
	// isCollectors marks one that the Collector declares and documents.
	isCollectors bool
	// inOptionalSection marks one whose default cannot be checked, because setting it at all brings its section into being.
	inOptionalSection bool
}

// listSettings adds the keys of a value of some type, which is itself at a key.
func listSettings(into map[string]setting, of reflect.Type, key string, inherited setting) {
	optional := inherited
	optional.inOptionalSection = true
	switch {
	case of.Kind() == reflect.Pointer:
		listSettings(into, of.Elem(), key, optional)
	case of.Kind() == reflect.Map && isOwnStruct(of.Elem()):
		listSettings(into, of.Elem(), key+".NAME", optional)
	case of.Kind() == reflect.Slice && isOwnStruct(of.Elem()):
		listSettings(into, of.Elem(), key+"[]", optional)
	case strings.HasSuffix(of.PkgPath(), "/configoptional"):
		get, _ := reflect.PointerTo(of).MethodByName("Get")
		listSettings(into, get.Type.Out(0), key, optional)
	case isOwnStruct(of):
		listFields(into, of, key, inherited)
	default:
		into[key] = inherited
	}
}

func listFields(into map[string]setting, of reflect.Type, key string, inherited setting) {
	for field := range of.Fields() {
		if !field.IsExported() {
			continue
		}
		name, option, _ := strings.Cut(field.Tag.Get("mapstructure"), ",")
		if option == "squash" {
			squashed := inherited
			squashed.isCollectors = !isOwnStruct(field.Type)
			listFields(into, field.Type, key, squashed)
		} else {
			listSettings(into, field.Type, strings.TrimPrefix(key+"."+name, "."), inherited)
		}
	}
}

func isOwnStruct(of reflect.Type) bool {
	return of.Kind() == reflect.Struct && strings.HasPrefix(of.PkgPath(), module)
}
