package fakecloudwatch

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"strconv"
)

// point is a time series at one timestamp, or a scalar.
type point struct {
	value           float64
	present, scalar bool
}

// scope evaluates metric math at one timestamp. The part of it that is
// simulated is also Go's syntax, so Go's parser reads it.
type scope struct {
	metrics     map[string]point
	expressions map[string]string
}

func (s scope) lookUp(id string) (point, error) {
	if p, ok := s.metrics[id]; ok {
		return p, nil
	}
	text, ok := s.expressions[id]
	if !ok {
		return point{}, fmt.Errorf("ID %s is unknown, or refers to itself", id)
	}
	expression, err := parser.ParseExpr(text)
	if err != nil {
		return point{}, fmt.Errorf("invalid syntax: %w", err)
	}
	s.expressions = maps.Clone(s.expressions)
	delete(s.expressions, id)
	p, err := s.evaluate(expression)
	if err == nil && p.scalar {
		err = errors.New("the result must be a time series")
	}
	return p, err
}

func (s scope) evaluate(expression ast.Expr) (point, error) {
	switch e := expression.(type) {
	case *ast.Ident:
		return s.lookUp(e.Name)
	case *ast.ParenExpr:
		return s.evaluate(e.X)
	case *ast.BasicLit:
		value, err := strconv.ParseFloat(e.Value, 64)
		return point{value: value, present: true, scalar: true}, err
	case *ast.BinaryExpr:
		operands, err := s.evaluateAll(e.X, e.Y)
		if err != nil {
			return point{}, err
		}
		return operate(e.Op, operands[0], operands[1])
	case *ast.CallExpr:
		arguments, err := s.evaluateAll(e.Args...)
		if err != nil {
			return point{}, err
		}
		return call(types.ExprString(e.Fun), arguments)
	}
	return point{}, notSimulated(types.ExprString(expression))
}

func (s scope) evaluateAll(expressions ...ast.Expr) (points []point, err error) {
	points = make([]point, len(expressions))
	for i := 0; i < len(points) && err == nil; i++ {
		points[i], err = s.evaluate(expressions[i])
	}
	return points, err
}

// operate takes a missing value for 0 if the other series has one, and drops a division by zero.
func operate(operator token.Token, a, b point) (point, error) {
	x, y := a.value, b.value
	truth := map[bool]float64{true: 1}
	value, known := map[token.Token]float64{
		token.ADD: x + y, token.SUB: x - y, token.MUL: x * y, token.QUO: x / y,
		token.EQL: truth[x == y], token.NEQ: truth[x != y],
		token.LSS: truth[x < y], token.LEQ: truth[x <= y], token.GTR: truth[x > y], token.GEQ: truth[x >= y],
		token.LAND: truth[x != 0 && y != 0], token.LOR: truth[x != 0 || y != 0],
	}[operator]
	if !known {
		return point{}, notSimulated("the operator " + operator.String())
	}
	scalar := a.scalar && b.scalar
	hasValue := scalar || (a.present && !a.scalar) || (b.present && !b.scalar)
	if byZero := operator == token.QUO && y == 0; byZero || !hasValue {
		return point{scalar: scalar}, nil
	}
	return point{value: value, present: true, scalar: scalar}, nil
}

func call(function string, arguments []point) (point, error) {
	switch n := len(arguments); {
	case n == 0 || arguments[0].scalar:
	case function == "FILL" && n == 2:
		if arguments[0].present {
			return arguments[0], nil
		}
		return point{value: arguments[1].value, present: arguments[1].present}, nil
	case function == "IF" && (n == 2 || n == 3):
		return choose(arguments[0], arguments[1], append(arguments, point{})[2]), nil
	}
	return point{}, notSimulated(function + " with these arguments")
}

func choose(condition, then, otherwise point) point {
	switch {
	case !condition.present:
		return point{}
	case condition.value != 0:
		return point{value: then.value, present: true}
	}
	return point{value: otherwise.value, present: otherwise.present}
}

func notSimulated(what string) error {
	return fmt.Errorf("%s is invalid, or not simulated in local mode", what)
}
