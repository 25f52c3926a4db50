-- Dense linear algebra.
return { methods = {}, functions = {} }
