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

// readDirectory follows links, and leaves out names that start with a dot. So of a Kubernetes
// ConfigMap, it sees each file once: by its link into ..data.
func readDirectory(root string) (files []file) {
	if root == "" {
		return nil
	}
	fail := func(name string, err error) {
		if inPath, found := errors.AsType[*fs.PathError](err); found && name != "." {
			err = inPath.Err
		}
		files = append(files, file{name: name, failure: "it cannot be read: " + err.Error()})
	}
	var visit func(name string, parents []fs.FileInfo)
	visit = func(name string, parents []fs.FileInfo) {
		full := filepath.Join(root, filepath.FromSlash(name))
		info, err := os.Stat(full)
		switch {
		case err == nil && info.IsDir():
			if slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }) {
				return
			}
			var entries []os.DirEntry
			entries, err = os.ReadDir(full)
			for _, entry := range entries {
				if !strings.HasPrefix(entry.Name(), ".") {
					visit(path.Join(name, entry.Name()), append(parents, info))
				}
			}
		case err != nil:
		case name == ".":
			err = fmt.Errorf("%s is not a directory", root)
		case !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))):
		case !info.Mode().IsRegular() || info.Size() > MaxFileBytes:
			err = fmt.Errorf("it must be an ordinary file of up to %d MiB", MaxFileBytes>>20)
		default:
			var content []byte
			if content, err = os.ReadFile(full); err == nil {
				files = append(files, file{name: name, content: string(content)})
			}
		}
		if err != nil {
			fail(name, err)
		}
	}
	visit(".", nil)
	return files
}
