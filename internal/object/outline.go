package object

// Outline says which fields of a map, or of each map in a list, are decoded.
type Outline struct {
	fields map[string]*Outline
	others *Outline
}

// What is decoded of a field that has no outline of its own: all of it, nothing, or only that it is there.
var (
	Whole   = &Outline{}
	Ignored = &Outline{}
	Present = &Outline{}
)

// Of is the outline of one field. A merge key, or text that is no field, may stand for any.
func (o *Outline) Of(key []byte) *Outline {
	if len(key) == 0 || string(key) == "<<" {
		return Whole
	}
	if field := o.fields[string(key)]; field != nil {
		return field
	}
	return o.others
}

type outlines = map[string]*Outline

func only(fields outlines) *Outline { return &Outline{fields, Ignored} }

func allAnd(fields outlines) *Outline { return &Outline{fields, Whole} }

var ownedMetadata = only(outlines{"f:labels": Whole, "f:annotations": Whole})

// decodedMetadata covers all that wireManager reads.
var decodedMetadata = allAnd(outlines{"managedFields": only(outlines{
	"manager": Whole, "subresource": Whole, "time": Whole,
	"fieldsV1": only(outlines{
		"f:metadata": ownedMetadata,
		"f:spec": only(outlines{
			"f:metadata": ownedMetadata, "f:taints": Whole,
			"f:replicas": Present, "f:template": Present, "f:authoritativeAPI": Present, "f:providerSpec": Present, "f:unschedulable": Present,
		}),
		"f:status": Present,
	}),
})})

var (
	anyOutline  = allAnd(outlines{"metadata": decodedMetadata})
	nodeOutline = allAnd(outlines{"metadata": decodedMetadata, "status": allAnd(outlines{"images": Ignored})})
)

// OutlineOf says what is decoded of a kind, so that a reader of YAML need not parse the rest.
func OutlineOf(kind string) *Outline {
	if kind == "Node" {
		return nodeOutline
	}
	return anyOutline
}
