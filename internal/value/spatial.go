package value

import "encoding/binary"

// shapeNames are the types of WKB by their codes.
var shapeNames = [...]string{1: "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection"}

// checkGeometry looks at the header only, as MariaDB does. The empty value is the implicit default.
func (p *Parser) checkGeometry(raw []byte) *Problem {
	const orderAt, codeAt, shortest = 4, 5, 13
	if len(raw) == 0 {
		return nil
	}
	var code uint32
	if len(raw) >= shortest && raw[orderAt] == 1 {
		code = binary.LittleEndian.Uint32(raw[codeAt:])
	} else if len(raw) >= shortest && raw[orderAt] == 0 {
		code = binary.BigEndian.Uint32(raw[codeAt:])
	}
	if code == 0 || code >= uint32(len(shapeNames)) {
		return refuse("not a geometry, which is four bytes of SRID and then WKB")
	}
	switch p.typ.Shape {
	case "", "geometry", "geometrycollection", "geomcollection", shapeNames[code]:
		return nil
	default:
		return refuse("a %s, not a %s", shapeNames[code], p.typ.Shape)
	}
}

func (p *Parser) checkEmbedding(raw []byte) *Problem {
	const floatSize = 4
	if len(raw)%floatSize != 0 {
		return refuse("not a vector, which has four bytes for each number")
	}
	if p.typ.Length > 0 && int64(len(raw)/floatSize) > p.typ.Length {
		return refuse("too long for %s", &p.typ)
	}
	return nil
}
