package faultfs

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/tarnhq/tarn/internal/base/vfs"
)

// node is a file or a directory: what is durable, and the changes since.
type node struct {
	entries, durableEntries map[string]*node // nil in a file
	durableContent          []byte           // never changed in place, so images can share it
	unsynced                []change
}

// change sets or removes an entry of a directory, or writes to or cuts a file.
type change struct {
	name   string
	target *node

	offset   int64
	data     []byte
	truncate bool
}

func newDirectory() *node {
	return &node{entries: map[string]*node{}, durableEntries: map[string]*node{}}
}

func load(path string) (*node, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		content, err := os.ReadFile(path)
		return &node{durableContent: content}, err
	}
	dir := newDirectory()
	for _, entry := range entries {
		if dir.entries[entry.Name()], err = load(filepath.Join(path, entry.Name())); err != nil {
			return nil, err
		}
	}
	dir.durableEntries = maps.Clone(dir.entries)
	return dir, nil
}

func (n *node) link(name string, target *node) {
	c := change{name: name, target: target}
	c.applyToEntries(n.entries)
	n.unsynced = append(n.unsynced, c)
}

func (n *node) write(data []byte, offset int64) {
	n.unsynced = append(n.unsynced, change{offset: offset, data: slices.Clone(data)})
}

func (n *node) sync() {
	n.durableEntries, n.durableContent = n.after(Everything)
	n.unsynced = nil
}

func (c change) applyToEntries(entries map[string]*node) {
	entries[c.name] = c.target
	if c.target == nil {
		delete(entries, c.name)
	}
}

// after returns the entries or the content that a loss of power leaves.
func (n *node) after(survives Survival) (map[string]*node, []byte) {
	if len(n.unsynced) == 0 {
		return n.durableEntries, n.durableContent
	}
	entries, content := maps.Clone(n.durableEntries), slices.Clone(n.durableContent)
	for _, c := range n.unsynced {
		if !survives(c.truncate || entries != nil && c.target == nil) {
			continue
		}
		if entries != nil {
			c.applyToEntries(entries)
			continue
		}
		end := int(c.offset) + len(c.data)
		content = append(content, make([]byte, max(0, end-len(content)))...)
		copy(content[c.offset:], c.data)
		if c.truncate {
			content = content[:end]
		}
	}
	return entries, content
}

// Survival says whether a change that was not synced reaches the disk all the same.
type Survival func(isRemoval bool) bool

// The survivals that need no chance.
var (
	Nothing    Survival = func(bool) bool { return false }
	Removals   Survival = func(isRemoval bool) bool { return isRemoval }
	Everything Survival = func(bool) bool { return true }
)

// Random lets half of the changes survive.
func Random(seed uint64) Survival {
	random := rand.New(rand.NewPCG(seed, 0))
	return func(bool) bool { return random.IntN(2) == 0 }
}

// Image is a disk after a loss of power: the content of each path, or nil for a directory.
type Image map[string][]byte

// Image must be called from a hook, or through Locked.
func (f *FS) Image(survives Survival) Image {
	image := Image{}
	image.add("", f.top, survives)
	return image
}

func (image Image) add(path string, n *node, survives Survival) {
	entries, content := n.after(survives)
	if entries == nil && content == nil {
		content = []byte{}
	}
	image[path] = content
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		image.add(filepath.Join(path, name), entries[name], survives)
	}
}

// WriteTo makes the image's files in a directory.
func (image Image) WriteTo(root string) error {
	for _, path := range slices.Sorted(maps.Keys(image)) {
		var err error
		if content := image[path]; content == nil {
			err = os.MkdirAll(filepath.Join(root, path), vfs.DirMode)
		} else {
			err = os.WriteFile(filepath.Join(root, path), content, vfs.FileMode)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
