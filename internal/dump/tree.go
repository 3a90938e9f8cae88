package dump

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// tree walks a directory in name order.
type tree struct {
	*loader
	in *input
	// root is absolute, because the layout may begin above it.
	root string
	// followed holds the directories that links have led to.
	followed map[string]bool
}

func (l *loader) readTree(ctx context.Context, in *input) error {
	root, err := filepath.Abs(in.name)
	if err != nil {
		return fmt.Errorf("cannot locate %s: %w; pass an absolute path", in.name, err)
	}
	t := tree{l, in, root, map[string]bool{}}
	return t.walk(ctx, "")
}

func (t tree) walk(ctx context.Context, dir string) error {
	entries, err := os.ReadDir(filepath.Join(t.root, dir))
	if err != nil {
		t.in.incomplete = true
		t.in.fail(member{name: filepath.Join(t.in.name, dir)}, fmt.Errorf("cannot be listed: %w; check its permissions", cause(err)))
	}
	for _, entry := range entries {
		if err := t.visit(ctx, filepath.Join(dir, entry.Name()), entry); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (t tree) visit(ctx context.Context, relative string, entry fs.DirEntry) error {
	path := filepath.Join(t.root, relative)
	m := member{name: filepath.Join(t.in.name, relative)}
	info, err := os.Stat(path)
	switch {
	case offLimits(entry.Name()):
		return nil
	case err != nil:
		m.open = func() (io.ReadCloser, error) { return nil, err }
	case entry.Type()&fs.ModeSymlink != 0 && !t.follow(path, info):
		return nil
	case info.IsDir():
		return t.walk(ctx, relative)
	case !info.Mode().IsRegular():
		return nil
	default:
		m.size = info.Size()
		m.open = func() (io.ReadCloser, error) {
			t.bytes.Add(info.Size())
			return os.Open(path)
		}
	}
	m.place = locate(filepath.ToSlash(path))
	return t.readMember(ctx, t.in, m)
}

// follow refuses a link to Secrets, to a directory above itself, or to one that was followed before.
func (t tree) follow(link string, info fs.FileInfo) bool {
	target, err := filepath.EvalSymlinks(link)
	if err != nil || offLimits(filepath.Base(target)) || offLimits(filepath.Base(filepath.Dir(target))) {
		return false
	}
	if !info.IsDir() {
		return true
	}
	const separator = string(filepath.Separator)
	parent, err := filepath.EvalSymlinks(filepath.Dir(link))
	if err != nil || t.followed[target] || strings.HasPrefix(parent+separator, strings.TrimSuffix(target, separator)+separator) {
		return false
	}
	t.followed[target] = true
	return true
}
