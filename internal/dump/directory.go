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

// walker reads a directory in name order.
type walker struct {
	*loader
	in *input
	// root is absolute, because the layout may begin above it.
	root string
	// followed holds the directories that links have led to.
	followed map[string]bool
}

func (l *loader) readDirectory(ctx context.Context, in *input) error {
	root, err := filepath.Abs(in.name)
	if err != nil {
		return fmt.Errorf("cannot locate %s: %w; pass an absolute path", in.name, err)
	}
	w := walker{loader: l, in: in, root: root, followed: map[string]bool{}}
	return w.walk(ctx, "")
}

func (w walker) walk(ctx context.Context, dir string) error {
	entries, err := os.ReadDir(filepath.Join(w.root, dir))
	if err != nil {
		w.in.failContainer(filepath.Join(w.in.name, dir), fmt.Errorf("cannot be listed: %w; check its permissions", cause(err)))
	}
	for _, entry := range entries {
		if err := w.visit(ctx, filepath.Join(dir, entry.Name()), entry); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (w walker) visit(ctx context.Context, relative string, entry fs.DirEntry) error {
	path := filepath.Join(w.root, relative)
	m := member{name: filepath.Join(w.in.name, relative)}
	info, err := os.Stat(path)
	switch {
	case offLimits(entry.Name()):
		return nil
	case err != nil && !objectFileName.MatchString(entry.Name()):
		return nil // A dangling link with any other name is no sign of lost objects.
	case err != nil:
		m.open = func() (io.ReadCloser, error) { return nil, err }
	case entry.Type()&fs.ModeSymlink != 0 && !w.follow(path, info):
		return nil
	case info.IsDir():
		return w.walk(ctx, relative)
	case !info.Mode().IsRegular():
		return nil
	default:
		m.open = func() (io.ReadCloser, error) { return os.Open(path) }
	}
	m.location = locate("", filepath.ToSlash(path))
	return w.readMember(ctx, w.in, m)
}

// follow refuses a link to Secrets, to a directory above itself, or to one that was followed before.
func (w walker) follow(link string, info fs.FileInfo) bool {
	target, err := filepath.EvalSymlinks(link)
	if err != nil || offLimits(filepath.Base(target)) || offLimits(filepath.Base(filepath.Dir(target))) {
		return false
	}
	if !info.IsDir() {
		return true
	}
	const separator = string(filepath.Separator)
	parent, err := filepath.EvalSymlinks(filepath.Dir(link))
	leadsUp := strings.HasPrefix(parent+separator, strings.TrimSuffix(target, separator)+separator)
	if err != nil || w.followed[target] || leadsUp {
		return false
	}
	w.followed[target] = true
	return true
}
