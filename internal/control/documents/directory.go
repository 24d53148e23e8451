package documents

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// MaxFileBytes bounds a file, and an import.
const MaxFileBytes = 4 << 20

// file is the content of a file, or why a file or a directory cannot be read.
type file struct {
	// name has slashes, and is relative to the directory, which is ".".
	name, content, failure string
}

// readDirectory reads every YAML and JSON file under root. It follows links, and leaves out names that start with a
// dot. So of a Kubernetes ConfigMap, it sees each file once: by its link into ..data.
func readDirectory(root string) []file {
	if root == "" {
		return nil
	}
	walk := directoryWalk{root: root}
	walk.visit(".", nil)
	return walk.files
}

type directoryWalk struct {
	root  string
	files []file
}

// visit reads a file or a directory, and lists a failure in its place.
func (w *directoryWalk) visit(name string, parents []fs.FileInfo) {
	err := w.read(name, parents)
	if err == nil {
		return
	}
	// A tenant can see this failure, so it does not give the server's path. One of the root is only the operator's.
	inPath, hasPath := errors.AsType[*fs.PathError](err)
	if hasPath && name != "." {
		err = inPath.Err
	}
	w.files = append(w.files, file{name: name, failure: "it cannot be read: " + err.Error()})
}

func (w *directoryWalk) read(name string, parents []fs.FileInfo) error {
	full := filepath.Join(w.root, filepath.FromSlash(name))
	info, err := os.Stat(full)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		isLoop := slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) })
		if isLoop {
			return nil
		}
		entries, err := os.ReadDir(full)
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), ".") {
				w.visit(path.Join(name, entry.Name()), append(parents, info))
			}
		}
		return err
	case name == ".":
		return fmt.Errorf("%s is not a directory", w.root)
	case !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))):
		return nil
	case !info.Mode().IsRegular() || info.Size() > MaxFileBytes:
		return fmt.Errorf("it must be an ordinary file of up to %d MiB", MaxFileBytes>>20)
	}
	content, err := os.ReadFile(full)
	if err != nil {
		return err
	}
	w.files = append(w.files, file{name: name, content: string(content)})
	return nil
}
