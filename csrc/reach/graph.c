/* A kernel's basic blocks, their dominators, and its loops. */
#include "reach/plan.h"

enum { MAX_NODES = 1 << 13, MAX_DEPTH = 8 };

static bool ends_node(const PtxStatement *statement) {
    PtxOpcode opcode = statement->opcode;
    return statement->kind == PTX_INSTRUCTION &&
           (opcode == PTX_OP_BRA || opcode == PTX_OP_BRX || opcode == PTX_OP_RET ||
            opcode == PTX_OP_EXIT || opcode == PTX_OP_TRAP);
}

static bool starts_node(const PtxStatement *body, size_t index) {
    return !index || body[index].kind == PTX_LABEL_HERE || ends_node(&body[index - 1]);
}

static void add_edge(ReachPlan *plan, Node *from, size_t statement, const PtxOperand *guard,
                     bool when) {
    if (statement >= plan->kernel->body.count) return;
    from->out[from->out_count++] =
        (Edge){from, plan->node_of[statement], guard, when, .index = plan->edge_count++};
}

static void find_edges(ReachPlan *plan, Node *node) {
    const PtxStatement *last = &plan->kernel->body.items[node->end - 1];
    if (!ends_node(last)) return add_edge(plan, node, node->end, NULL, true);
    if (last->guard) add_edge(plan, node, node->end, last->guard, false);
    bool has_label = last->operands.count == 1 && last->operands.items->kind == PTX_LABEL;
    if (last->opcode == PTX_OP_BRA && has_label)
        add_edge(plan, node, last->operands.items->statement, last->guard, true);
    else if (last->opcode == PTX_OP_BRA || last->opcode == PTX_OP_BRX)
        plan->is_hopeless = true;
}

/* Lists the nodes that the first leads to, in reverse postorder. Until a node is done, its `order`
 * is one more than the number of its edges that have been tried. */
static void sort_nodes(ReachPlan *plan, Node *first, Node **stack, size_t count) {
    size_t depth = 1, unsorted = count;
    stack[0] = first;
    first->order = 1;
    while (depth) {
        Node *node = stack[depth - 1];
        if (node->order > node->out_count) {
            plan->nodes.items[--unsorted] = stack[--depth];
            continue;
        }
        Edge *edge = &node->out[node->order++ - 1];
        edge->next_in = edge->to->first_in;
        edge->to->first_in = edge;
        if (edge->to->order) continue;
        edge->to->order = 1;
        stack[depth++] = edge->to;
    }
    plan->nodes.items += unsorted;
    plan->nodes.count = count - unsorted;
    for (uint32_t i = 0; i < plan->nodes.count; i++) plan->nodes.items[i]->order = i + 1;
}

bool graph_dominates(const Node *a, const Node *b) {
    while (b && b->order > a->order) b = b->dominator;
    return a == b;
}

/* Edges that go back change nothing, as long as each goes to a dominator of its start. */
static void find_dominator(Node *node) {
    EACH_EDGE_INTO(edge, node) {
        if (edge_goes_back(edge)) continue;
        if (!node->dominator) node->dominator = edge->from;
        for (const Node *other = edge->from; other != node->dominator;)
            if (other->order > node->dominator->order)
                other = other->dominator;
            else
                node->dominator = node->dominator->dominator;
    }
}

static void enter_loop(Node *head, Node *node, Node **stack, size_t *depth) {
    if (node->loop == head) return;
    node->loop = head;
    if (node->order > head->last) head->last = node->order;
    stack[(*depth)++] = node;
}

/* A loop is all that leads back to its head. Outer loops are marked first. */
static void find_loop(ReachPlan *plan, Node *head, Node **stack) {
    size_t depth = 0;
    EACH_EDGE_INTO(edge, head) {
        if (!edge_goes_back(edge)) continue;
        if (head->loop != head) {
            head->outer = head->loop;
            head->depth = head->outer ? head->outer->depth + 1 : 0;
            head->loop = head;
            head->last = head->order;
        }
        plan->is_hopeless |= !graph_dominates(head, edge->from) || head->depth > MAX_DEPTH;
        enter_loop(head, edge->from, stack, &depth);
    }
    while (depth && !plan->is_hopeless)
        EACH_EDGE_INTO(edge, stack[--depth]) enter_loop(head, edge->from, stack, &depth);
}

bool graph_build(ReachPlan *plan) {
    const PtxStatement *body = plan->kernel->body.items;
    size_t statements = plan->kernel->body.count, count = 0;
    for (size_t i = 0; i < statements; i++) count += starts_node(body, i);
    if ((plan->is_hopeless = !count || count > MAX_NODES)) return true;
    Node *nodes = arena_alloc(plan->arena, count, sizeof *nodes);
    Node **stack = arena_alloc(plan->arena, count, sizeof(Node *));
    plan->nodes.items = arena_alloc(plan->arena, count, sizeof(Node *));
    plan->node_of = arena_alloc(plan->arena, statements, sizeof(Node *));
    if (!nodes || !stack || !plan->nodes.items || !plan->node_of) return false;
    for (uint32_t i = 0, made = 0; i < statements; i++) {
        if (starts_node(body, i)) nodes[made++].first = i;
        plan->node_of[i] = &nodes[made - 1];
        plan->node_of[i]->end = i + 1;
    }
    for (size_t i = 0; i < count; i++) find_edges(plan, &nodes[i]);
    sort_nodes(plan, nodes, stack, count);
    VEC_EACH(node, &plan->nodes) find_dominator(*node);
    VEC_EACH(node, &plan->nodes)
        if (!plan->is_hopeless) find_loop(plan, *node, stack);
    return true;
}
