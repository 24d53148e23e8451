package documents_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/documents"
)

type filesRig struct {
	rig
	t    *testing.T
	home string
}

func withFiles(t *testing.T) *filesRig {
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, "files"), 0o700))
	return &filesRig{open(t, home), t, home}
}

func (r *filesRig) path(name string) string { return filepath.Join(r.home, "files", name) }

func (r *filesRig) write(name, content string) {
	require.NoError(r.t, os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	require.NoError(r.t, os.WriteFile(r.path(name), []byte(content), 0o600))
}

// problems loads the files, and gives what a tenant is told.
func (r *filesRig) problems(tenant string) string {
	require.NoError(r.t, r.store.LoadFiles(r.t.Context()))
	status, err := r.store.FilesStatus(r.t.Context(), tenant)
	require.NoError(r.t, err)
	return strings.Trim(fmt.Sprint(status.Problems), "[]")
}

func (r *filesRig) expect(problem string, names ...string) {
	r.t.Helper()
	if got := r.problems(access.AllTenants); problem == "" {
		require.Empty(r.t, got)
	} else {
		require.Contains(r.t, got, problem)
	}
	require.Equal(r.t, names, r.names(r.t))
}

func noteYAML(id, title string) string {
	return "kind: note\nid: " + id + "\nspec:\n  title: " + title + "\n"
}

func TestFilesAreLoadedAndReadOnly(t *testing.T) {
	r := withFiles(t)
	r.write("a.yaml", noteYAML("a", "1.10")+"---\n# nothing\n---\n"+noteYAML("b", "no")+"tenant: acme\n")
	r.write("deep/er/c.JSON", "\ufeff[{\r\n\t\"kind\": \"note\", \"id\": \"c\", \"spec\": {\"title\": \"\\ud83d\\ude00 \\/\", \"size\": 3.0, \"tags\": null}}]")
	r.write("shared.yml", "- {kind: note, id: d, spec: &base {title: D, size: 1}}\n- {kind: note, id: e, spec: {<<: *base, size: 2}}")
	r.write("README.md", "{")
	r.write(".a.yaml", "{")
	require.NoError(t, os.Symlink("..", r.path("deep/loop")))
	r.expect("", "acme/b=no", "main/a=1.10", "main/c=😀 /", "main/d=D", "main/e=D")
	refused(t, r.put(ann, "a", 1, note{}), errs.Conflict, "comes from the file a.yaml")
	refused(t, r.Delete(ann, "c", 0), errs.Conflict, "deep/er/c.JSON")

	r.write("a.yaml", noteYAML("a", "1.10"))
	require.NoError(t, os.RemoveAll(r.path("deep")))
	r.expect("", "main/a=1.10", "main/d=D", "main/e=D")
	versions, err := r.Versions(ann, "a")
	require.NoError(t, err)
	require.Len(t, versions, 1)
}

func TestAMistakeIsPlacedAndLeavesTheLastGoodVersion(t *testing.T) {
	r := withFiles(t)
	good := noteYAML("a", "good")
	r.write("a.yaml", good)
	r.expect("", "main/a=good")
	bad := noteYAML("a", "bad")
	for content, problem := range map[string]string{
		bad + "  size: 1\n tags: []\n":                  "a.yaml:6: this is not valid YAML",
		bad + "  size: 1\n\tshape: flat\n":              "a.yaml:6: this is not valid YAML: indent with spaces, not tabs",
		"```yaml\n" + bad + "```\n":                     "a.yaml:1: this is not valid YAML: remove the lines of ```",
		"kind:\u00a0note\nid: a\n":                      "a.yaml:1: this is not valid YAML: there is a no-break space",
		"{\n// mine\n\"kind\": \"note\"}":               "a.yaml:2: this is not valid JSON: it has no comments",
		"// mine\n{\"kind\": \"note\"}":                 "a.yaml:1: this is not valid JSON: it has no comments",
		"\r\n":                                          "a.yaml: the file is empty",
		bad + "  secret: a: b\n  size: 1\n":             "a.yaml:5: this is not valid YAML",
		bad + "  sise: 1\n":                             "a.yaml:5: sise: there is no such field; here there are secret, shape, size, tags, title",
		bad + "  size: big\n":                           "a.yaml:5: size: expected integer",
		bad + "  size: .inf\n":                          "a.yaml:5: size:",
		bad + "  shape: odd\n":                          `a.yaml:5: shape: expected value to be one of "round, flat"`,
		bad + "  tags:\n  - a\n  - endless\n":           `a.yaml:7: tags[1]: "endless" is too long`,
		bad + "  tags: &loop [*loop]\n":                 "a.yaml:5: the document is too large",
		bad + "  secret: caf\xe9\n":                     "a.yaml:5: the text is not UTF-8",
		bad + "  secret: ${env:TARN_TEST_UNSET}\n":      `a.yaml:5: the environment variable "TARN_TEST_UNSET" is not set`,
		bad + "title: x\n":                              `a.yaml:5: there is no field "title" here`,
		bad + "tenant: nobody\n":                        `a.yaml:1: there is no tenant "nobody"`,
		bad + bad:                                       `a.yaml:5: "kind" is also set at line 1`,
		bad + "---\n" + bad:                             `a.yaml:6: the note "a" is also in a.yaml at line 1`,
		strings.Replace(bad, "note", "rule", 1):         `a.yaml:1: no extension that is running keeps the kind "rule"; there is note`,
		"kind: note\nspec: {title: x}":                  "a.yaml:1: id is missing",
		"kind: note\nid: a\nspec:\n  size: 1":           "a.yaml:4: expected required property title",
		"{\"kind\": \"note\",\n\"id\": \"a\",\n}":       "a.yaml:2: this is not valid JSON: remove the comma",
		"{\"kind\":\"note\",\"id\":\"a\",\n\"spec\":7}": "a.yaml:2: expected object",
		`{"schemaVersion": 39, "panels": []}`:           "Grafana",
		"just some words":                               "a.yaml:1: fields are expected",
	} {
		r.write("a.yaml", content)
		r.expect(problem, "main/a=good")
	}
	r.rig = open(t, r.home)
	r.expect("a.yaml:", "main/a=good")
	require.NoError(t, os.Rename(r.path("a.yaml"), r.path("b.yaml")))
	r.write("b.yaml", good+"[")
	r.expect("b.yaml:", "main/a=good")

	require.NoError(t, os.Rename(r.path(""), filepath.Join(r.home, "unmounted")))
	r.expect("it cannot be read", "main/a=good")
	r.rig = open(t, r.home)
	r.expect("")
}

func TestATenantSeesOnlyItsOwnProblems(t *testing.T) {
	r := withFiles(t)
	theirs := noteYAML("a", "A") + "tenant: acme\n"
	r.write("theirs.yaml", theirs)
	r.write("both.yaml", noteYAML("b", "B")+"---\n"+noteYAML("b", "B")+"tenant: acme")
	r.expect("", "acme/a=A", "acme/b=B", "main/b=B")
	for _, name := range []string{"theirs.yaml", "both.yaml", "new.yaml"} {
		r.write(name, "[")
	}
	r.write("ours.yaml", noteYAML("c", "C")+"  sise: 1")
	require.Regexp(t, `^theirs.yaml:1: [^:]*: [^:]*$`, r.problems("acme"))
	require.Regexp(t, `^ours.yaml:5: sise: [^:]*$`, r.problems("main"))
	require.Equal(t, 4, strings.Count(r.problems(access.AllTenants), ".yaml"))
	status, err := r.store.FilesStatus(t.Context(), "main")
	require.NoError(t, err)
	require.Len(t, status.Documents, 1)
}

func TestOnlyAByteOrderMarkChangesTheEncoding(t *testing.T) {
	r := withFiles(t)
	for id, order := range map[string]unicode.Endianness{"big": unicode.BigEndian, "little": unicode.LittleEndian} {
		marked, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes([]byte(noteYAML(id, "Größe")))
		require.NoError(t, err)
		_, err = r.Import(ann, marked[2:], "")
		refused(t, err, errs.BadInput, "line 1: the text is not UTF-8")
		_, err = r.Import(ann, marked, "")
		require.NoError(t, err)
	}
	r.expect("", "main/big=Größe", "main/little=Größe")
}

func TestConfigMap(t *testing.T) {
	r := withFiles(t)
	require.NoError(t, os.Symlink("..data/a.yaml", r.path("a.yaml")))
	for _, title := range []string{"first", "second"} {
		r.write("..2026_"+title+"/a.yaml", noteYAML("a", title))
		require.NoError(t, os.Symlink("..2026_"+title, r.path("..data_tmp")))
		require.NoError(t, os.Rename(r.path("..data_tmp"), r.path("..data")))
		r.expect("", "main/a="+title)
	}
}

func TestOnlyFilesReadTheEnvironment(t *testing.T) {
	t.Setenv("TARN_TEST_SECRET", "hu\"sh: #1\n")
	r := withFiles(t)
	content := noteYAML("a", "A") + "  secret: Bearer ${env:TARN_TEST_SECRET}\n"
	r.write("a.yaml", content)
	r.write("b.yaml", noteYAML("b", "B")+"  tags: ['${env:TARN_TEST_SECRET}']")
	r.expect(`b.yaml:5: tags[0]: "${env:TARN_TEST_SECRET}" is too long`, "main/a=A")
	loaded, err := r.Get(ann, "a")
	require.NoError(t, err)
	require.Equal(t, "Bearer hu\"sh: #1", loaded.Spec.Secret)
	imported, err := r.Import(other, []byte(content), "")
	require.NoError(t, err)
	require.Equal(t, "Bearer ${env:TARN_TEST_SECRET}", imported[0].Spec.Secret)
}

func TestAnExportIsAFileAndAnImport(t *testing.T) {
	r := withFiles(t)
	entry, err := r.Put(ann, "a", 0, note{Title: "A <&>", Size: 1 << 60, Tags: []string{"1"}})
	require.NoError(t, err)
	export, err := json.Marshal(entry)
	require.NoError(t, err)
	importing := func(content string, ifTaken documents.IfTaken) error {
		_, err := r.Import(other, []byte(content), ifTaken)
		return err
	}
	require.NoError(t, importing(string(export), ""))
	refused(t, importing(noteYAML("b", "B")+"---\n"+noteYAML("a", "B"), ""), errs.Conflict, `the note "a" exists`)
	refused(t, importing(noteYAML("b", "B")+"  sise: 1", ""), errs.BadInput, "line 5: sise")
	refused(t, importing("", ""), errs.BadInput, "holds no note")
	require.NoError(t, importing(string(export), documents.KeepBoth))
	require.NoError(t, importing(noteYAML("a", "new"), documents.Replace))

	r.write("a.json", string(export))
	r.expect("", "acme/a=new", "acme/a-2=A <&>", "main/a=A <&>")
	adopted, err := r.Get(ann, "a")
	require.NoError(t, err)
	require.Equal(t, []any{documents.FromFile, int64(2), entry.Spec}, []any{adopted.Source, adopted.Version, adopted.Spec})
}
