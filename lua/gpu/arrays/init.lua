-- Operations on arrays that are written over others.
return { methods = {}, functions = {} }
